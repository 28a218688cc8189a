"""The repository and the cases that the web tests start from."""

from projects import Project

FILES = {
    "web/cart.ts": """\
        export function total(lines) {
          return lines.length;
        }

        // @aftershock case:3
        export function voucher(amount) {
          return amount - 1;
        }
        """,
    "web/pay/card.ts": "export const charge = 1;\n",
    "web/zone.ts": "export const offset = 1;\n",
}
CASES = b"""\
ID,Title,Section,Tags,References,Linked Cases,Steps,Expected Result
C1,Add up the basket,Shop > Basket,smoke,SHOP-1,C4,Add two products,Both are listed
,,,,,,Look at the sum,It is right
C2,Settle a bill,Shop > Billing,"smoke, money",,,Confirm,It is paid
C3,Redeem a gift,Shop > Billing,money,,,Enter the gift,The sum falls
C4,Read the newsletter,Mail,,,,Open it,It is legible
"""


def build(root):
    """Two commits. The second changes `total` and the zone."""
    shop = Project(root).write(FILES).commit()
    shop.git("tag", "v1")
    shop.edit("web/cart.ts", "lines.length", "lines.length + 1")
    shop.edit("web/zone.ts", "1", "2")
    return commit(shop, "Count one more")


def commit(shop, message):
    shop.git("add", "-A")
    shop.git("commit", "-qm", message)
    return shop
