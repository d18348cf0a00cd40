"""The markup of generators, themes and highlighters reads as a browser shows it."""

import pytest
from markdown_it import MarkdownIt
from turbohtml import Element

from spinrag.extract.markup.generators import GENERATORS
from tests.extract.pages import markdown, read

CODE = "if a:\n    b()"


def test_every_selector_of_the_table_stands_alone():
    lists = [selectors for markup in GENERATORS.values() for selectors in markup if selectors]
    for selector in ",".join(lists).split(","):
        assert Element("p").select(selector) == []
        assert ":not(" not in selector


@pytest.mark.parametrize(
    "markup",
    [
        pytest.param(
            '<div class="language-python highlight"><table class=highlighttable><tr>'
            "<td class=linenos><div class=linenodiv><pre>1\n2</pre></div>"
            f"<td class=code><div><pre><span></span><code>{CODE}\n</code></pre></div></table>",
            id="MkDocs",
        ),
        pytest.param(
            '<div class="language-python line-numbers-mode"><button class=copy>Copy</button>'
            "<span class=lang>python</span><pre class=shiki><code><span class=line>if a:</span>\n"
            "<span class=line>    b()</span></code></pre>"
            "<div class=line-numbers-wrapper><span>1</span><br><span>2</span></div></div>",
            id="VitePress",
        ),
        pytest.param(
            '<pre class="prism-code language-python"><code><span class=token-line>if a:<br></span>'
            "<span class=token-line>    b()<br></span></code></pre>",
            id="Docusaurus",
        ),
        pytest.param(
            '<div class="mw-highlight mw-highlight-lang-python"><pre>'
            "<span class=linenos data-line=1></span>if a:\n<span class=linenos></span>    b()",
            id="MediaWiki",
        ),
        pytest.param(
            '<div class="highlight-python notranslate"><div class=highlight><pre>'
            "<span class=linenos>1</span>if a:\n<span class=linenos>2</span>    b()\n</pre>",
            id="Sphinx",
        ),
        pytest.param(
            "<pre><pre class=playground><code class=language-python>"
            f"<span class=boring>import b\n</span>{CODE}</code></pre></pre>",
            id="mdBook",
        ),
        pytest.param(
            "<div class=chroma><table><tr><td><pre><span class=lnt>1\n</span></pre>"
            f"<td><pre><code data-lang=python>{CODE}</code></pre></table></div>",
            id="Chroma",
        ),
        pytest.param(
            "<pre><code data-lang=python><span style=user-select:none>1</span>if a:\n"
            "<span style=user-select:none>2</span>    b()</code></pre>",
            id="Chroma with inline styles",
        ),
        pytest.param(
            "<pre data-language=python><code><div><div>if a:</div></div><div>    b()</div></code>",
            id="Expressive Code",
        ),
        pytest.param(
            "<pre data-language=python><span data-line>if a:</span><span data-line>    b()</span>",
            id="Shiki in a grid",
        ),
        pytest.param(
            f"<pre data-syntaxhighlighter-params='brush: python; gutter: true'>{CODE}</pre>",
            id="Confluence",
        ),
        pytest.param(
            f"<table><tr><td><pre>1\n2</pre><td><pre class=lang-python>{CODE}</pre></table>",
            id="an unknown gutter",
        ),
        pytest.param(f"<pre class=python><button>Copy</button>{CODE}</pre>", id="a button"),
    ],
)
def test_code_has_its_language_and_its_indentation_and_no_gutter(markup):
    assert markdown(markup) == f"```python\n{CODE}\n```"
    assert read(markup).text == CODE


def test_a_diagram_is_code_in_its_language():
    assert markdown("<div class=mermaid>graph LR\n A</div>") == "```mermaid\ngraph LR\n A\n```"


def test_the_language_of_a_page_is_not_that_of_its_code():
    assert markdown("<div class=lang-en><p>Run</p><pre>ls</pre></div>") == "Run\n\n```\nls\n```"


def test_output_that_counts_is_no_gutter():
    assert read("<p>It prints</p><pre>1\n2</pre><pre>next</pre>").text == "It prints\n1\n2\nnext"


@pytest.mark.parametrize(
    "markup",
    [
        pytest.param(
            "<div class=tabbed-set><input type=radio><div class=tabbed-labels><label>pip</label>"
            "<label>conda</label></div><div class=tabbed-content><div class=tabbed-block>one</div>"
            "<div class=tabbed-block>two</div></div></div>",
            id="MkDocs",
        ),
        pytest.param(
            "<div><ul role=tablist><li role=tab>pip<li role=tab>conda</ul>"
            "<div><div role=tabpanel>one</div><div role=tabpanel hidden>two</div></div></div>",
            id="Docusaurus",
        ),
        pytest.param(
            "<div class=vp-code-group><div class=tabs><label>pip</label><label>conda</label></div>"
            "<div class=blocks><div>one</div><div>two</div></div></div>",
            id="VitePress",
        ),
        pytest.param(
            "<nav class=nav><a data-bs-toggle=tab href=#b>conda</a>"
            "<a data-bs-toggle=tab href=#a>pip</a></nav>"
            "<div class=tab-pane id=a>one</div><div class=tab-pane id=b>two</div>",
            id="Bootstrap",
        ),
    ],
)
def test_each_label_of_a_tab_stands_before_its_panel(markup):
    assert markdown(markup) == "**pip**\n\none\n\n**conda**\n\ntwo"
    assert read(markup).text == "pip\none\nconda\ntwo"


@pytest.mark.parametrize(
    ("markup", "title"),
    [
        ('<div class="admonition danger"><p class=admonition-title>Loss</p>', "Danger: Loss"),
        ('<div class="admonition note"><p class=admonition-title>Note</p>', "Note"),
        (
            '<div class="theme-admonition theme-admonition-tip alert--success">'
            "<div class=admonitionHeading_x><svg></svg>Rest</div>",
            "Tip: Rest",
        ),
        ('<div class="danger custom-block"><p class=custom-block-title>Loss</p>', "Danger: Loss"),
        ('<div class="markdown-alert markdown-alert-warning">', "Warning"),
        ('<div class="confluence-information-macro confluence-information-macro-tip">', "Tip"),
    ],
)
def test_an_admonition_shows_its_kind_and_its_end(markup, title):
    assert markdown(f"{markup}<p>inside</div><p>after") == f"> **{title}**\n>\n> inside\n\nafter"


MATHML = "<msup><mn>2</mn><mn>8</mn></msup>"


@pytest.mark.parametrize(
    ("markup", "formula"),
    [
        (
            f"<span class=katex><span><math><semantics>{MATHML}<annotation"
            " encoding=application/x-tex>2^8</annotation></semantics></math></span>"
            "<span aria-hidden=true>28</span></span>",
            "$2^8$",
        ),
        (f"<math>{MATHML}</math>", "$2^8$"),
        ("<math><mfrac><mi>a</mi><mn>12</mn></mfrac><mo>%</mo></math>", r"$\frac{a}{12} \%$"),
        (
            '<span class=mwe-math-element><span style="display: none"><math alttext=2^8>'
            f"{MATHML}</math></span><img alt=2^8 src=a.svg></span>",
            "$2^8$",
        ),
        ("<span class=MathJax>28</span><script type=math/tex>2^8</script>", "$2^8$"),
        (r"<span class=arithmatex>\(a_1 * \pi\)</span>", r"$a_1 * \pi$"),
        (r"\(a_1 * \pi\)", r"$a_1 * \pi$"),
        (r"$$\sum_i a_i$$", r"$$\sum_i a_i$$"),
    ],
)
def test_a_formula_is_written_once_as_tex(markup, formula):
    page = f"<p>So {markup} holds"
    assert markdown(page) == read(page).text == f"So {formula} holds"


def test_prose_about_mathematics_and_prices_is_no_formula():
    page = "<div class=math><img alt=Ann><h2>Algebra</h2><p>From $5 to $9 a day</div>"
    assert read(page).text == "Algebra\nFrom $5 to $9 a day"


def test_a_formula_cannot_bring_markup_into_markdown():
    page = r"<script type=math/tex><img src=x onerror=go()> [a](http://b.example)</script>"
    html = MarkdownIt().render(markdown(f"<p>{page}"))
    assert "<img" not in html and "<a " not in html


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("2<sup>10</sup> bytes", "2^10 bytes"),
        ("x<sup>n+1</sup>, 101<sub>2</sub>", "x^(n+1), 101_2"),
        ("H<sub>2</sub>O on the 1<sup>st</sup>", "H2O on the 1st"),
        ("$19<sup>99</sup>", "$19.99"),
        ("<del>99</del><ins>49</ins>", "99 49"),
        ("<s>$20</s>$15", "$20 $15"),
        ("colo<ins>u</ins>r", "colour"),
        ("<b>4.5</b><span>120 reviews</span>", "4.5 120 reviews"),
        ("<a href=/a>red</a><a href=/b>blue</a>", "red blue"),
        ("Version 2<span class=badge>3 new</span>", "Version 2 3 new"),
        ("<span class=c1>impor</span><span class=c2>tant</span>", "important"),
        ("co&shy;operate", "cooperate"),
        ("<ruby>東京<rt>とうきょう</rt></ruby>に", "東京に"),
        ("<h2>Drying<span class=mw-editsection>[<a href=/e>edit</a>]</span></h2>", "Drying"),
        ("<h2>Firing<span aria-hidden=true>link</span></h2>", "Firing"),
        ("<i class=material-icons>phone</i>555", "555"),
        ("10<span aria-hidden=true>-</span>20", "10-20"),
        ("<a href=/a>Silk<span class=sr-only>(opens a window)</span></a>", "Silk"),
        ("Key 123<button>Copy</button>", "Key 123"),
        ("Press <button>Save</button> now", "Press Save now"),
        (
            "<button>May I return it?</button><div class=answer hidden>Yes</div>",
            "May I return it?\nYes",
        ),
        ("49<span hidden>sku77</span>", "49"),
    ],
)
def test_controls_icons_and_annotations_never_fuse_with_words(markup, text):
    assert read(markup).text == text


@pytest.mark.parametrize(
    ("icon", "name"),
    [
        ("<img src=y.png alt=Yes>", "Yes"),
        ("<svg><title>Yes</title></svg>", "Yes"),
        ("<i class='fa fa-x' aria-label=Yes></i>", "Yes"),
        ("<svg aria-hidden=true></svg><span class=sr-only>Yes</span>", "Yes"),
        ("<svg class='lucide lucide-check'></svg>", "✓"),
        ("<span class=material-icons>close</span>", "✗"),
        ("<input type=checkbox checked disabled>", "[x]"),
    ],
)
def test_what_has_a_name_and_no_text_keeps_its_name(icon, name):
    assert read(f"<table><tr><td>Backups<td>{icon}</table>").text == f"Backups {name}"


def test_a_rating_keeps_its_name_and_a_decoration_does_not():
    page = "<div><span role=img aria-label='4 of 5'></span></div>"
    page += "<p><a href=/a>Silk<svg><title>external</title></svg></a>"
    assert read(page).text == "4 of 5\nSilk"


def test_a_task_list_keeps_its_ticks():
    box = "<li class=task-list-item><label><input type=checkbox disabled {}></label> {}"
    page = f"<ul>{box.format('checked', 'Back up')}{box.format('', 'Upgrade')}</ul>"
    assert markdown(page) == "- [x] Back up\n- [ ] Upgrade"


def test_a_value_that_spans_rows_is_in_each_of_them():
    page = "<table><tr><td>1<td rowspan=2>Bookworm<tr><td>2</table>"
    assert read(page).text == "1 Bookworm\n2 Bookworm"


@pytest.mark.parametrize(
    "markup",
    [
        "<p>In 1990<sup id=r><a href=#n>1</a></sup><ol><li id=n><p>Note <a href=#r>↩</a></ol>",
        "<p>In 1990<sup id=r><a href=#n>[1]</a></sup>"
        "<ol><li id=n><span class=mw-cite-backlink><a href=#r>↑</a></span> Note</ol>",
        "<p>In 1990<a role=doc-noteref href=#n>[1]</a></p>"
        "<aside id=n role=note><span class=label>[1]</span><p>Note</aside>",
        "<p>In 1990<sup>[<a id=r href=#n>1</a>]</sup><div id=n><a href=#r>1</a>. Note</div>",
    ],
)
def test_a_footnote_is_one_in_markdown(markup):
    assert markdown(markup) == "In 1990[^1]\n\n[^1]: Note"
    assert read(markup).text == "In 1990[1]\n[1] Note"


@pytest.mark.parametrize(
    "markup",
    [
        "<img src=data:,1 data-src=/w_9,h_4/a.png alt=A>",
        "<img src=blank.gif data-srcset='/s.png 300w, /w_9,h_4/a.png 900w' alt=A>",
        "<picture><source srcset=/w_9,h_4/a.png><img alt=A></picture>",
        "<img data-src=/w_9,h_4/a.png alt=A><noscript><img src=/w_9,h_4/a.png alt=A></noscript>",
        "<img src=data:,1 alt=A><noscript><img src=/w_9,h_4/a.png alt=A></noscript>",
    ],
)
def test_a_lazy_image_has_its_real_url_once(markup):
    assert markdown(f"<p>{markup}") == "![A](http://a.example/w_9,h_4/a.png)"


def test_a_streamed_page_is_read_as_it_ends_up():
    page = (
        '<main><!--$?--><template id="B:0"></template><p>Loading...</p><!--/$--><p>End</main>'
        '<div hidden id="S:0"><h1>Silk</h1><template id="P:1"></template></div>'
        '<div hidden id="S:1"><p>It is <b>strong</b></div>'
    )
    assert read(page).text == "Silk\nIt is strong\nEnd"
    assert markdown(page) == "# Silk\n\nIt is **strong**\n\nEnd"
