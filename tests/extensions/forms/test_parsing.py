"""What a form submits, and whether it may."""

import pytest

from spinrag.extensions.forms.classifier import vet_form
from spinrag.extensions.forms.inputs import menus_of, prepare_form
from spinrag.extensions.forms.pagination import is_result_list
from spinrag.extensions.forms.parser import parse_forms

PAGE = "http://example.org/a/page?x=1"
BOX = '<input name="q">'


def only(html: str, charset: str = "utf-8"):
    (form,) = parse_forms(PAGE, html.encode(charset), charset)
    return vet_form(form)


@pytest.mark.parametrize(
    ("html", "target"),
    [
        (f"<base href=/b/><form>{BOX}</form>", "/a/page?q=%C3%A9+x"),
        (f"<base href=/b/><form action=find?old=1#top>{BOX}</form>", "/b/find?q=%C3%A9+x"),
        (f"<form action=/s accept-charset=latin1>{BOX}</form>", "/s?q=%E9+x"),
        (f"<form method=post>{BOX}<button formaction=/s formmethod=GET>Find", "/s?q=%C3%A9+x"),
        ("<form id=f action=/s></form><input form=f name=q>", "/s?q=%C3%A9+x"),
        (f"<table><form action=/s><tr><td>{BOX}</td></tr></form></table>", "/s?q=%C3%A9+x"),
        (f"<form action=/s>{BOX}<input type=image name=b>", "/s?q=%C3%A9+x&b.x=0&b.y=0"),
        (
            f"""<form action=/s><input type=hidden name=h value="a&amp;b">{BOX}
            <input name=off disabled><fieldset disabled><input name=too></fieldset>
            <input type=checkbox name=c checked><input type=checkbox name=d>
            <input type=radio name=r value=1><input type=radio name=r value=2 checked>
            <select name=m><option disabled>no<option> yes  sir</select>
            <select name=n><option>10<option>50<option>20</select>
            <button name=b value=1>Lucky</button><button name=b value=2>Search</button>""",
            "/s?h=a%26b&q=%C3%A9+x&c=on&r=2&m=yes+sir&n=50&b=2",
        ),
    ],
)
def test_a_form_is_submitted_as_a_browser_would(html, target):
    form, objection = only(html)
    assert not objection
    assert prepare_form(form).url_for({"q": "é x"}) == "http://example.org" + target


def test_words_are_sent_in_the_encoding_of_the_page():
    form, _ = only(f"<form action=/s>Поиск{BOX}</form>", "koi8-r")
    assert form.url_for({"q": "да é"}).endswith("?q=%C4%C1+%26%23233%3B")


@pytest.mark.parametrize(
    "html",
    [
        "<form action=/x><input name=w><input type=submit value=Zoeken>",
        "<form action=/x><input name=w placeholder='Suche'><button>OK</button>",
        "<form action=/x role=search><input name=w><button>Keress</button>",
        "<form action=/x><input name=q><button>🔍</button>",
        "<form action=/x><input name=w><button>搜索</button>",
        "<form action=/orders/search><input name=w><button>Search comments</button>",
        "<form action=/x><select name=genre><option>a<option>b</select><button>Go</button>",
        "<form action=/x><input name=q><select name=order><option>asc<option>desc</select>",
        "<form action=/x><input name=q><input type=hidden name=post_type value=post>",
        "<form action=/x><input name=q><input type=reset value=Delete><button>Find</button>",
        "<form action=/search><input name=q placeholder='Title, author or order number'>",
    ],
)
def test_a_search_form_is_recognised(html):
    assert only(html)[1] == ""


@pytest.mark.parametrize(
    "html",
    [
        f"<form action=/search method=post>{BOX}",
        f"<form action=/search rel=nofollow>{BOX}",
        f"<form action=mailto:search@example.org>{BOX}",
        f"<form action=/search>{BOX}<input type=password name=x>",
        f"<form action=/search>{BOX}<input type=file name=x>",
        f"<form action=/search>{BOX}<textarea name=x></textarea>",
        f"<form action=/search>{BOX}<input name=user_email>",
        f"<form action=/search>{BOX}<input type=hidden name=do value=delete>",
        f"<form action=/search>{BOX}<input type=checkbox name=subscribe>",
        f"<form action=/search>{BOX}<select name=action><option>view<option>remove</select>",
        f"<form action=/search>{BOX}<button>Search</button><button>Delete all</button>",
        f"<form action=/search>{BOX}<button>Find and delete</button>",
        f"<form action=/search>{BOX}<button formmethod=post>Search</button>",
        f"<form action=/account/deleteItem>{BOX}<button>Search</button>",
        f"<form action=/cart/x>{BOX}<button>Go</button>",
        f"<form action=/x class=newsletter-box>{BOX}",
        "<form action=/x><input name=w><button>Submit</button>",
        "<form action=/x><input type=radio name=w value=1><input type=radio name=w value=2>",
        *(
            f"<form action=/x>{BOX}<button>{label}</button>"
            for label in "Order,Bestellen,Inloggen,Plaats reactie,Löschen,S'abonner,Tilaa".split(
                ","
            )
        ),
        *(
            f"<form action=/x><input type=search name=w><button>{label}</button>"
            for label in "Sign up,Verwijderen,Eliminar,Удалить,删除,Post comment,Tilaa".split(",")
        ),
        "<form action=/a><input name=q><select name=x><option>delete<option>keep</select>",
        "<form action=/a><label>Delete category <select name=cat><option>a<option>b</select>",
        "<form action=/a><input name=keyword title='To delete'><button>Submit Query</button>",
        "<form action=/a><input type=hidden name=route value=cart/add><input name=q>",
        "<h2>Our newsletter</h2> <form action=/a><select name=topic><option>a<option>b</select>",
        "<form action=/search/alert><input name=q><button>Email me new results</button>",
        "<form action=/a><input name=find><button>Find and replace</button>",
        "<form action=/admin/bulkdelete><input name=q><button>Go</button>",
        "<form action=/a><input name=q><button class=btn-delete></button>",
    ],
)
def test_any_other_form_is_passed_over(html):
    assert only(html)[1]


def test_a_menu_that_sorts_is_not_varied():
    beetles = "".join(f"<option>x{n}" for n in range(12))
    form, _ = only(
        f"""<form>{BOX}<select name=order>{beetles}</select>
        <select name=o><option>Newest<option>Oldest</select>
        <label>Sorteer op <select name=k><option>naam<option>jaar</select></label>"""
    )
    assert list(menus_of(form)) == ["order"]


@pytest.mark.parametrize(
    ("query", "is_list"),
    [
        ("do=search&q=owl&page=2", True),
        ("do=search&cat=1&sort=year", True),
        ("do=show&cat=1", False),
        ("id=7&q=owl", False),
        ("page=2", False),
        ("p=12", False),
    ],
)
def test_the_other_pages_of_a_program_that_also_searches_are_no_lists(query, is_list):
    form, _ = only(
        f"""<form action=/index.php><input type=hidden name=do value=search>{BOX}
        <select name=cat><option>1<option>2</select>"""
    )
    assert is_result_list(f"{form.action}?{query}", form) is is_list
