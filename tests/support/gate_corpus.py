"""A small index, as a project's own tests would have, for the relevance gate."""

ARTICLES = {
    "Resetting passwords": "Forgotten passwords are reset from the login page by an emailed link.",
    "Password rules": "A password needs twelve characters and expires after ninety days.",
    "Refunding orders": "Refunds reach the original card within five working days of a return.",
    "Returning parcels": "Print a label and drop the returned parcel at any collection point.",
    "Shipping abroad": "International deliveries clear customs and may attract import duties.",
    "Tracking deliveries": "Couriers scan each parcel, and tracking numbers show its progress.",
    "Paying invoices": "Invoices are payable by bank transfer or card within thirty days.",
    "Cancelling subscriptions": "Subscriptions stop renewing once cancelled in the billing area.",
    "Changing addresses": "Saved addresses can be edited until the warehouse packs an order.",
    "Charging batteries": "Batteries last longest when charged slowly at room temperature.",
    "Pairing headphones": "Hold the button until bluetooth devices discover the headphones.",
    "Updating firmware": "Firmware downloads overnight and installs when the speaker is idle.",
    "Cleaning screens": "Wipe displays with a dry cloth, since solvents damage their coating.",
    "Claiming warranties": "Warranties cover manufacturing faults for two years with a receipt.",
    "Redeeming vouchers": "Enter discount codes at checkout; vouchers cannot be combined.",
    "Deleting accounts": "Closing an account erases personal records after a cooling period.",
    "Exporting data": "Request an archive of purchases and messages as a spreadsheet.",
    "Contacting support": "Agents answer chats and telephone calls on weekdays until six.",
    "Recycling packaging": "Cardboard boxes and paper padding go in household recycling bins.",
    "Gift wrapping": "Presents are wrapped with ribbon and a handwritten greeting for a fee.",
}
DOCUMENTS = [
    {"_id": f"{number:03}", "title": title, "text": text}
    for number, (title, text) in enumerate(ARTICLES.items(), 1)
]
# Each query, and the document that answers it.
ANSWERS = {
    "forgotten password": "001",
    "refund to my card": "003",
    "international delivery duty": "005",
    "courier scans": "006",
    "invoice bank transfers": "007",
    "renew subscription": "008",
    "battery charging": "010",
    "bluetooth device": "011",
    "wiping a display": "013",
    "warranty fault": "014",
    "discount code": "015",
    "telephone an agent": "018",
}
QUERIES = list(ANSWERS)


def mappings(analyzer="english", **options):
    field = {"type": "text", "analyzer": analyzer, **options}
    return {"properties": {"title": field, "text": field}}
