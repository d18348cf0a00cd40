import pytest

from spinrag.extract.html.reader import read_html
from spinrag.extract.rewrite.requisites import (
    MAX_REQUISITES,
    find_requisites,
    read_html_with_requisites,
)

PAGE = """<!doctype html><title>t</title>
<link rel="Alternate StyleSheet" href=y1><link rel="shortcut icon" href=y2>
<link rel=preload as=image imagesrcset="y3 1x,y4 2x"><link rel=modulepreload href=y5>
<link rel=canonical href=n1><link rel=preconnect href=n2>
<style>@import "y6"; p { background: url(y7) }</style>
<script src=y8></script><script>let a = "<img src=n3>"; import "./n4"</script>
<script type=module>import {a} from "./y9"</script>
<body background=y10><a href=n5 style="background: URL('y11')">a</a><!-- <img src=n6> -->
<picture><source srcset="y12, y13,b 2x"><img src=" y14 " data-src=y15 data-srcset="y16 9w">
</picture><video src=y17 poster=y18><track src=y19></video><audio src=y20></audio>
<object data=y21><param name=movie value=y22><param name=loop value=n7></object><embed src=y23>
<input type=IMAGE src=y24><input src=n8><iframe src=y25 srcdoc="<img src=y26>"></iframe>
<svg><use xlink:href="y27#a"/><use href="#n9"/><image href="y28"/><feImage href="y29"/></svg>
<noscript><img src=y30></noscript><template><img src=y31></template>
<img src="data:image/gif;base64,n10"><img src=""><form action=n11></form>"""
NEEDED = {f"y{n}" for n in range(1, 32)} - {"y9", "y13"} | {"./y9", "y13,b"}


@pytest.mark.parametrize("before", ["", "<div>" * 200], ids=["plain", "flattened"])
def test_a_page_needs_what_a_browser_would_load_and_nothing_else(before):
    body = (before + PAGE).encode()
    reading = read_html_with_requisites(body, "")
    assert set(reading.requisites) == NEEDED
    assert reading.document == read_html(body, "").document
    assert read_html(body, "").requisites == ()


def test_a_frameset_needs_its_frames_and_what_stands_in_for_them():
    body = b"<frameset><frame src=a><noframes><img src=b></noframes></frameset>"
    assert read_html_with_requisites(body, "").requisites == ("a", "b")


@pytest.mark.parametrize(
    ("css", "hrefs"),
    [
        ("a{b:url( a.png ),URL('b c.png'),url(\"d'.png\")}", ["a.png", "b c.png", "d'.png"]),
        ('@import"a";@IMPORT /**/ url(b) print;a{content:"c"}', ["a", "b"]),
        ('@import "a" supports(background: url(n)); a{b:url(c)}', ["a", "c"]),
        ('/* url(n) */ a{content:"url(n) /*";b:url(a/*b*/c)} /* url(n)', ["a/*b*/c"]),
        (r"a{b:u\72l(a\)b\20 c);d:url('e\'f\00002e g');h:url(\0)}", ["a)b c", "e'f.g", "\ufffd"]),
        ('a{b:url("a\\\nb");c:url("n\n);d:url(e)}', ["ab", "e"]),
        ('a{b:image-set("a" 1x type("image/avif"), url(b) 2x, "c" 3x)}', ["a", "b", "c"]),
        ('@font-face{src:local("n"),url(a?#iefix) format("eot")}', ["a?"]),
        ("@namespace svg url(http://n/);@media (a:b){a{b:url(a)}}", ["a"]),
        ("a{b:myurl(n);c:url(n n);d:url(#n);e:url(data:n);f:url();g:url(a", ["a"]),
    ],
)
def test_a_style_sheet_is_read_as_a_browser_reads_it(css, hrefs):
    assert list(find_requisites("text/css", css.encode(), "")) == hrefs


@pytest.mark.parametrize(
    ("start", "codec", "header"),
    [
        ('@charset "koi8-r";', "koi8-r", ""),
        ('@charset "gbk";', "cp1251", "cp1251"),
        ("", "utf-16", ""),
    ],
)
def test_a_style_sheet_is_decoded_by_its_mark_else_its_header_else_its_rule(start, codec, header):
    assert find_requisites("text/css", f"{start}a{{b:url(фон)}}".encode(codec), header) == ("фон",)


def test_an_svg_file_needs_its_styles_and_images():
    body = b"""<?xml version="1.0"?><?xml-stylesheet href="a.css"?>
    <s:svg xmlns:s="http://www.w3.org/2000/svg" xmlns:l="http://www.w3.org/1999/xlink">
    <s:style/><s:style>@import "b?1&amp;2"; <![CDATA[ a > b { fill: url(c?1&2) } ]]></s:style>
    <!-- <image href="n"/> --><s:a l:href="n"><s:image l:href="d" mask="url(e#m)"/></s:a></s:svg>"""
    assert find_requisites("image/svg+xml", body, "") == ("a.css", "b?1&2", "c?1&2", "d", "e")


def test_a_module_needs_what_it_imports_by_url():
    body = b"""import a, {\n b as c } from './a.js';import"/b.js";export*from"../c.js"
    import lit from "lit"; // import "./n.js"
    const text = 'we import "./n.js"'"""
    assert find_requisites("text/javascript", body, "") == ("./a.js", "/b.js", "../c.js")


def test_a_script_needs_the_first_few_pictures_that_it_names():
    body = b"""a.src = `${dir}plus.png`; b = 'i/on.gif' + ".png" + "//far/n.png" + "see n.png" """
    assert find_requisites("text/javascript", body, "") == ("plus.png", "i/on.gif")
    many = ",".join(f"'{n}.png'" for n in range(1000)).encode()
    assert len(find_requisites("text/javascript", many, "")) == 20


def test_the_requisites_of_one_file_are_bounded():
    css = "".join(f"a{{b:url({n})}}" for n in range(MAX_REQUISITES + 5))
    assert len(find_requisites("text/css", css.encode(), "")) == MAX_REQUISITES
