import pytest

pytest.register_assert_rewrite("tests.external.page.browser")
