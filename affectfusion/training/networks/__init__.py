"""Fine-tuning the two networks. The only importer of torch."""
