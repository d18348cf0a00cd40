"""The words and tokens that mark a link as an action, and the articles that only mention them."""

import pytest

from spinrag.policy.urls.destructive_links import has_csrf_token, is_destructive

SITE = "https://app.example"
TEXTS = """Abmelden|Beitrag löschen|Se déconnecter|Supprimer le compte|Cerrar sesión|Darse de baja
Excluir|Elimina|Usuń|Выйти|Удалить запись|Hesabı sil|退出登录|删除|記事を削除する|ログアウト
구독 취소|حذف|Xóa|Cancel order|Unsubscribe|[Delete]|Del"""  # noqa: RUF001


@pytest.mark.parametrize("text", TEXTS.replace("\n", "|").split("|"))
def test_the_text_of_a_button_counts_in_many_languages(text):
    assert is_destructive(f"{SITE}/s/7", text)
    assert is_destructive(f"{SITE}/s/550e8400-e29b-41d4-a716-446655440000", text)


@pytest.mark.parametrize(
    "path",
    """/abmelden /konto/l%C3%B6schen /beitrag/7/loeschen /deconnexion /cerrar-sesion /usun/7
    /eliminar_usuario.php?id=7 /?akce=smazat /%E5%88%A0%E9%99%A4/7 /orders/7/cancel /delUser?id=7
    /cancel-order/7 /deleteUser /wiki/Special:UserLogout /blog/7/delete-draft
    /logout.html""".split(),
)
def test_the_words_of_a_url_count_in_many_languages(path):
    assert is_destructive(SITE + path)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("/hilfe/dateien-loeschen", "Dateien löschen"),
        ("/docs/delete-files", "Delete files"),
        ("/comment-supprimer-un-fichier", "Supprimer un fichier"),
        ("/como-eliminar-archivos", "Eliminar archivos"),
        ("/2020/05/cancel-culture/", "Cancel culture"),
        ("/sql-delete.html", "DELETE"),
        ("/historia-del-arte", "Del Toro"),
        ("/cancel-culture", "On cancel culture"),
        ("/p/7", "如何删除文件"),
        ("/p/7", "ファイルを削除する方法"),
        ("/p/7", "Wie kann ich meine Dateien löschen?"),
        ("/silk/cancellation", "Silk"),
    ],
)
def test_an_article_about_deleting_is_no_action(path, text):
    assert not is_destructive(SITE + path, text)


@pytest.mark.parametrize(
    ("path", "is_action"),
    [
        ("/x?sesskey=Ab3dEf9hIj", True),
        ("/x?id=7&csrf_token=0123456789abcdef", True),
        ("/flag/7?token=Zx-9_0123456789abcdef", True),
        ("/index.php?0123456789abcdef0123456789abcdef=1", True),
        ("/report.pdf?token=0123456789abcdef", False),
        ("/list?page_token=0123456789abcdef", False),
        ("/glossary?token=identifier", False),
        ("/search?q=csrf", False),
    ],
)
def test_a_token_against_request_forgery_marks_an_action(path, is_action):
    assert has_csrf_token(SITE + path) is is_action
