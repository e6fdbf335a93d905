"""The web application that the `review` command serves."""

from itertools import chain

from fastapi import FastAPI
from fastapi.responses import RedirectResponse

from affectfusion.core.keys import hash_key
from affectfusion.review.routes import review_routes
from affectfusion.review.session import Review
from affectfusion.serving.server import create_base_app


def create_app(review: Review) -> FastAPI:
    """Create an application that serves one review, and redirects "/" to it."""
    # The address holds a hash of the table and the rows, so that a page which is still open from
    # other results cannot write into this table.
    rows = chain.from_iterable(recording.timeline for recording in review.recordings)
    key = hash_key(review.table, [(row.file, row.person, row.span) for row in rows])[:12]
    app = create_base_app()
    app.include_router(review_routes({key: review}.get))

    @app.get("/")
    def home() -> RedirectResponse:
        return RedirectResponse(f"review/{key}/")

    return app
