"""Declarations in each language, with tree-sitter or by braces and indentation."""

from textwrap import dedent

import pytest

from aftershock.pins.source import Source

# For each file: its text, and the lines that some names stand for.
SAMPLES = {
    "a.py": (
        """
        TAX = 20
        class Cart:
            limit = 3
            @property
            def total(self):
                local = 1
                return local
        async def pay(): ...
        """,
        {"TAX": "1", "Cart": "2-7", "Cart.limit": "3", "total": "4-7", "pay": "8", "local": ""},
    ),
    "a.js": (
        """
        export function total(items) {
          const local = 1;
        }
        const pay = async () => {
          function inner() {}
        };
        class Cart {
          add = () => 1;
          #drop() {}
        }
        exports.refund = function () {};
        """,
        {"total": "1-3", "pay.inner": "5", "Cart.add": "8", "#drop": "9", "refund": "11"},
    ),
    "a.ts": (
        """
        export interface Item { price: number }
        @Component()
        export class Cart<T> {
          @Input()
          // Why.
          total(): number {
            return 1;
          }
        }
        export type Id = string;
        export function pay(a: string): void;
        export function pay(a: unknown) {}
        """,
        {"Item": "1", "Cart": "2-9", "Cart.total": "4-8", "Id": "10", "pay": "11 12"},
    ),
    "a.tsx": (
        """
        export const Button = memo(() => {
          const onClick = () => {};
          return <b onClick={onClick}>it's</b>;
        });
        """,
        {"Button": "1-4", "Button.onClick": "2"},
    ),
    "a.go": (
        """
        package shop
        const Tax = 20
        type Cart[T any] struct {
            items []T
        }
        func (c *Cart[T]) Total() int {
            return 1
        }
        func Total() {}
        """,
        {"Tax": "2", "Cart": "3-5", "(*Cart).Total": "6-8", "Total": "6-8 9"},
    ),
    "A.java": (
        """
        public class Cart {
          static final int TAX = 20, LIMIT = 3;
          @Override
          int total() {
            return 1;
          }
          int total(int a) { return a; }
        }
        """,
        {"Cart": "1-8", "TAX": "2", "LIMIT": "2", "Cart#total": "3-6 7"},
    ),
    "a.kt": (
        """
        const val TAX = 20
        class Cart(val n: Int) {
            @Deprecated("old")
            fun total(): Int {
                return 1
            }
        }
        fun String.shout() = uppercase()
        object Shop {}
        """,
        {"TAX": "1", "Cart": "2-7", "Cart.total": "3-6", "shout": "8", "Shop": "9"},
    ),
    "a.cs": (
        """
        namespace Shop.Core {
          public class Cart
          {
            public int Count { get; set; }
            [Obsolete]
            public int Total()
            {
              return 1;
            }
          }
        }
        """,
        {"Shop.Core.Cart": "2-10", "Count": "4", "Cart.Total()": "5-9"},
    ),
    "a.rs": (
        """
        #[derive(Debug)]
        struct Cart<T> { n: T }
        impl<T> Cart<T> {
            #[inline]
            pub fn total(&self) -> u32 {
                1
            }
        }
        const TAX: u32 = 20;
        """,
        {"Cart": "1-2 3-8", "Cart::total": "4-7", "TAX": "9"},
    ),
    "a.rb": (
        """
        module Shop
          TAX = 20
          class Cart
            def empty?
              true
            end
            def self.build; end
          end
        end
        """,
        {"Shop::Cart": "3-8", "Cart#empty?": "4-6", "build": "7", "TAX": "2"},
    ),
    "a.php": (
        """
        <?php
        class Cart {
            const TAX = 20;
            public function total() {
                return 1;
            }
        }
        function pay() {}
        """,
        {"Cart": "2-7", "TAX": "3", "Cart::total": "4-6", "pay": "8"},
    ),
    "a.c": (
        """
        #define TAX 20
        typedef struct { int n; } cart_t;
        static char **total(cart_t *cart)
        {
            int local = 1;
        }
        int limit = 3;
        """,
        {"TAX": "1", "cart_t": "2", "total": "3-6", "limit": "7", "local": ""},
    ),
    "a.cpp": (
        """
        namespace shop {
        class Cart {
          int size() const { return 1; }
        };
        template <typename T>
        const T &Cart::total(T a) {
          return a;
        }
        }
        """,
        {"shop::Cart": "2-4", "Cart::size": "3", "Cart::total": "5-8"},
    ),
    "a.swift": (
        """
        struct Cart {
            var count = 0
            init() {}
        }
        extension Cart {
            @discardableResult
            func total(of a: Int) -> Int {
                return 1
            }
        }
        """,
        {"Cart": "1-4 5-10", "count": "2", "Cart.init": "3", "Cart.total": "6-9"},
    ),
    "a.scala": (
        """
        class Cart {
          @inline
          def total(
            a: Int
          ): Int = {
        val brace = "}"
            1
          }
          def pay() = 2
        }
        """,
        {"Cart": "1-10", "Cart.total": "2-8", "pay": "9"},
    ),
    "a.dart": (
        """
        Future<int> total(int a) async
        {
          if (a > 1) {
          }
        }
        """,
        {"total": "1-5", "if": ""},
    ),
    "a.sql": (
        "\nCREATE PROCEDURE total AS\nBEGIN\nSELECT 1;\nEND\nCREATE TABLE carts (\nid int\n);\n",
        {"total": "1-4", "carts": "5-7"},
    ),
    "a.hs": ("\ntotal :: Int\ntotal [] = 0\ntotal xs = 1\npay :: Int\n", {"total": "1-3"}),
    "a.lua": ("\nlocal function total(a)\n  return a\nend\nprint(1)\n", {"total": "1-3"}),
    "a.sh": ('\ndeploy() {\n  echo "${1}" # }\n}\ndeploy now\n', {"deploy": "1-3"}),
    "a.yml": ("\nweb:\n  ports:\n  - 80\n\n  image: a\ndb: 1\n", {"web": "1-5", "ports": "2-3"}),
}


def source_of(path):
    return Source(path, dedent(SAMPLES[path][0]).removeprefix("\n").encode())


@pytest.mark.parametrize("path", SAMPLES)
def test_names_lead_to_their_whole_declarations(path):
    source, expected = source_of(path), SAMPLES[path][1]
    assert {name: " ".join(map(str, source.find(name))) for name in expected} == expected


@pytest.mark.parametrize("path", SAMPLES)
def test_each_listed_name_finds_its_symbol_whatever_the_line_ends(path):
    source = source_of(path)
    saved = Source(path, b"\xef\xbb\xbf" + source.content.replace(b"\n", b"\r\n"))
    assert source.symbols
    assert all(symbol.lines in saved.find(symbol.name) for symbol in source.symbols)


def test_a_syntax_error_leaves_the_other_declarations():
    source = Source("a.py", b"def broken(:\n    pass\n\n\ndef fine():\n    return '\xff'\n")
    assert list(map(str, source.find("fine"))) == ["5-6"]


def test_deep_nesting_needs_no_recursion():
    source = Source("a.dart", b"void f() {\n" * 3000 + b"}\n" * 3000)
    assert len(source.find("f")) == 3000
