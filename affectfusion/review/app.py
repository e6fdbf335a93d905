"""The server of the `review` command."""

from fastapi import FastAPI
from fastapi.responses import RedirectResponse

from affectfusion.core.keys import key_of
from affectfusion.review.routes import review_routes
from affectfusion.review.work import Review
from affectfusion.serving.server import new_app


def create_app(review: Review) -> FastAPI:
    # A page that is still open from other results must not write into this table.
    rows = [(row.file, row.person, row.span) for item in review.items for row in item.timeline]
    key = key_of(review.table, rows)[:12]
    app = new_app()
    app.include_router(review_routes({key: review}.get))

    @app.get("/")
    def home() -> RedirectResponse:
        return RedirectResponse(f"review/{key}/")

    return app
