"""Error responses are in the caller's language."""

import asyncio

import httpx
import pytest
from fastapi import FastAPI

from dawnline.server.api.errors import add_error_handlers


@pytest.mark.parametrize(
    ("headers", "text"), [({}, "the server has a fault (KeyError)"), ({"Accept-Language": "zh-CN"}, "服务器内部错误")]
)
def test_an_unexpected_exception_is_answered_in_the_language_of_the_caller(headers, text):
    app = FastAPI()
    add_error_handlers(app)
    app.add_api_route("/", lambda: {}["missing"])

    async def get():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app, raise_app_exceptions=False)) as client:
            return await client.get("http://127.0.0.1/", headers=headers)

    response = asyncio.run(get())
    assert (response.status_code, response.json()["code"]) == (500, "api.internal_error")
    assert response.json()["error"].startswith(text)
