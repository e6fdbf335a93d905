"""The scikit-learn estimators behind heads and stackers. Scoring never imports them."""
