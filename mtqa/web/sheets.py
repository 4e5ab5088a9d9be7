"""This module serves the download and the import of rating sheets on the Alignment page."""

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from mtqa.audit import rating_csv
from mtqa.errors import InputError
from mtqa.schemas.reviews import Person
from mtqa.store.inbox import PendingEntry
from mtqa.web.site import Site, in_the_forms_words, parameters, with_body

# The messages of `mtqa ratings import` name its flags. The form has these fields in their place.
FIELDS = {"give --rater NAME": 'the field "Rater"'}
HOW_TO_OVERWRITE = 'To take them anyway, tick "Overwrite later changes" and import the sheet again.'


class _Query(BaseModel):
    rater: Person | None = None
    overwrite: bool = False
    name: str = Field("the uploaded file", max_length=300)


class SheetPages:
    def __init__(self, site: Site) -> None:
        self._store_copy = site.store_copy
        self.routes = [
            Route("/ratings.csv", self.download),
            Route("/ratings.csv", with_body(self.upload, rating_csv.MAX_BYTES), methods=["POST"]),
        ]

    def download(self, request: Request) -> Response:
        with self._store_copy.snapshot() as snapshot:
            sheet = rating_csv.write_sheet(snapshot.rated, snapshot.sample, parameters(request, _Query).rater)
        return Response(sheet.data, 200, {"Content-Disposition": 'attachment; filename="ratings.csv"'}, "text/csv")

    def upload(self, request: Request, body: bytes) -> Response:
        query = parameters(request, _Query)
        self._store_copy.refresh()
        with self._store_copy.snapshot() as snapshot:
            try:
                ratings, found = rating_csv.read_sheet(
                    snapshot.connection, query.name, body, query.rater, query.overwrite
                )
            except InputError as error:
                raise InputError(in_the_forms_words(str(error), FIELDS)) from error
            if ratings:
                self._store_copy.send(PendingEntry(rating_log=ratings))
        return JSONResponse({"message": found.describe(HOW_TO_OVERWRITE), "is_warning": bool(found.outdated)})
