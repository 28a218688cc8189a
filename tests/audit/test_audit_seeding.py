import ast
import codecs

import pytest

from aftershock.audit.faults.model import Area
from aftershock.audit.faults.python import sites_in_python

SOURCE = '''\
"""Prices in €."""
from os.path import join, split
import pytest

LABEL = ("é", 1); RATE = 2

class Base:
    def total(self): return 1

@register(name="cart")
class Cart(Base):
    limit = 3

    @property
    def size(self):
        return f"{self.limit}"

    def add(self, item, count=1):
        if count > self.limit:
            raise ValueError(item)

@pytest.fixture
def cart():
    return Cart()

def test_cart(cart):
    assert cart.limit == 99
'''.encode()


def kinds_in(area):
    sites = sites_in_python(SOURCE, is_test_support=False)
    return {site.splice.kind for site in sites if site.area == area}


def test_faults_are_of_varied_kinds_in_each_area():
    assert kinds_in(Area.BODY) >= {"negate-condition", "swap-operator", "return-none"}
    assert kinds_in(Area.FIXTURE) >= {"widen-fixture-scope", "make-fixture-autouse", "return-none"}
    assert kinds_in(Area.IMPORT_TIME) >= {
        "add-override",
        "add-special-method",
        "change-class-attribute",
        "change-constant",
        "change-default",
        "delete-import",
        "delete-method",
        "remove-base",
        "remove-decorator",
        "retarget-import",
        "swap-parameters",
    }


@pytest.mark.parametrize(
    "content",
    [SOURCE, SOURCE.replace(b"\n", b"\r\n"), codecs.BOM_UTF8 + SOURCE.partition(b"\n")[2]],
    ids=["plain", "crlf", "bom"],
)
def test_every_fault_is_valid_python_that_differs_from_the_original(content):
    original = ast.dump(ast.parse(content))
    for site in sites_in_python(content, is_test_support=False):
        assert ast.dump(ast.parse(site.splice.applied_to(content))) != original, site


def test_tests_themselves_are_left_alone():
    for site in sites_in_python(SOURCE, is_test_support=True):
        assert b"assert cart.limit == 99" in site.splice.applied_to(SOURCE)


@pytest.mark.parametrize("content", [b"def (", b"# coding: latin-1\nA = '\xe9'", b"\0"])
def test_source_that_cannot_be_edited_safely_gets_no_fault(content):
    assert sites_in_python(content, is_test_support=False) == []
