"""Made-up text. The same seed always gives the same words, on real pages and in mazes alike."""

from random import Random

WORDS = """
    acorn alder amber anchor apple apron arch attic autumn badger bakery bank barge barley barn
    basket beach beacon beech bell bench berry birch blanket boat bottle bramble brass bread brick
    bridge brook bucket butter cabin canal candle canvas carpet cart castle cedar cellar chalk
    chapel cheese cherry chimney cider clay cliff clock cloud clover coast copper cottage crane
    creek dairy dawn ditch dock dune dusk eagle elm ember engine estuary fair farm feather fence
    fern ferry field finch flint flour forest forge fountain fox frost garden gate glass goose
    granite gravel grove gull hammer harbour harvest hazel heath hedge heron hill honey inn iron
    island ivy kettle kiln ladder lake lamp lane lantern lark leather library linen lock loom maple
    market marsh meadow mill mist moor moss museum nettle oak oar orchard otter oven owl paper
    parish path pear pebble pier pine plough pond poplar porch pottery quarry quay rain raven reed
    ridge river roof rope rose saddle sail salt sand school shed shore silver slate snow sparrow
    spring stable station stone storm stream summer swan thatch thistle tide timber tower trail
    tunnel valley village wagon wall walnut weir wheat wheel willow window winter wool wren yard
""".split()
_VERBS = """
    borders carries crosses faces feeds follows guards hides joins keeps marks meets needs
    outlasts overlooks passes reaches recalls replaces shades shelters supplies surrounds warms
""".split()
_ADJECTIVES = """
    ancient bright broad busy cold crooked damp distant early empty famous gentle green hidden
    little lonely narrow northern old plain quiet restored rough southern steep tall weathered wild
""".split()
_PREPOSITIONS = "above behind below beside beyond near past under".split()


def title(seed: str) -> str:
    random = Random(f"title {seed}")
    return " ".join([random.choice(_ADJECTIVES), *random.sample(WORDS, 2)]).capitalize()


def slug(seed: str) -> str:
    return title(seed).lower().replace(" ", "-")


def sentence(seed: str) -> str:
    return _sentence(Random(seed))


def paragraphs(seed: str, count: int = 2) -> str:
    random = Random(seed)
    texts = (" ".join(_sentence(random) for _ in range(random.randint(2, 5))) for _ in range(count))
    return "".join(f"<p>{text}</p>\n" for text in texts)


def _sentence(random: Random) -> str:
    def thing() -> str:
        return f"the {random.choice(_ADJECTIVES)} {random.choice(WORDS)}"

    verb, preposition = random.choice(_VERBS), random.choice(_PREPOSITIONS)
    return f"{thing()} {verb} {thing()} {preposition} the {random.choice(WORDS)}.".capitalize()
