import pytest

from tests.e2e.tenants import Tenant


class Author(Tenant):
    """Calls the editors' routes in its own space."""

    def publish(self, name, text):
        """With all else that has been written."""
        self.workflow(name, text)
        self.run("apply")

    def get(self, route, **query):
        return self.api.get(route, space=self.space, **query)

    def post(self, route, **body):
        return self.api.post(route, {"space": self.space, **body})

    def refusal(self, route, status=400, **body):
        headers = {"Authorization": f"Bearer {self.api.token}"}
        response = self.api.bare("POST", f"/api/v1{route}", headers=headers, json={"space": self.space, **body})
        assert response.status_code == status, response.text
        return response.json()["error"]

    def text(self, path):
        return self.get("/draft/text", path=path)["text"]

    def paths(self):
        return {each["path"] for each in self.get("/drafts/tree")["files"]}


@pytest.fixture
def site(shared, tmp_path):
    return Author(shared, tmp_path)
