"""English words that say nothing of where a text came from, even if a young workspace has heard them only once."""

EVERYDAY_WORDS = """
    able actually add afternoon ago agree ahead almost already also always amazing another answer anyone anything
    anyway appreciate around ask away awesome back bad begin best better big bit bye call change check cheers clear
    close come cool correct could course day done early easy else end enough even evening ever every everyone
    everything exactly excellent fail fair far fast feel find fine finish first fix follow full get give glad go good
    got great guess happen happy hard hear hello help hey hi high hope hour idea ignore issue keep kind know last late
    later leave let like likely little lol long look lot love low made make many may maybe mean might mind minute
    moment morning move much must need never new news next nice night nope note nothing number often oh ok okay old
    one oops open part people perfect place please point pretty probably problem put question quick quite read ready
    really right run said say second see seem send sense set show small someone something soon sorry sound start still
    stop sure take talk team tell test thank thing think though thought three thx time today tomorrow true try turn two
    understand update use wait want way week welcome well work would wow write wrong yeah yep yes yesterday yet
"""
