"""The words on links that log out, delete, remove, unsubscribe or cancel, in the major languages.

They only add to the evidence in a link's markup and URL, which needs no language. A hyphen stands
for a hyphen, an underscore, a space or nothing.
"""

# ruff: noqa: RUF001

LOG_OUT = """
    log-out log-off sign-out sign-off uitloggen afmelden abmelden ausloggen
    déconnexion déconnecter se-déconnecter me-déconnecter cerrar-sesión cerrar-la-sesión salir
    desconectar desconectarse sair terminar-sessão encerrar-sessão esci disconnetti disconnettiti
    wyloguj wyloguj-się odhlásit odhlásit-se odhlásiť logga-ut logg-ut log-ud kirjaudu-ulos
    kijelentkezés deconectare çıkış çıkış-yap oturumu-kapat выйти выход вийти вихід изход
    αποσύνδεση keluar đăng-xuất خروج تسجيل-الخروج התנתק התנתקות लॉग-आउट साइन-आउट ออกจากระบบ
    salir-del-sistema salir-de-la-cuenta sair-da-conta sair-do-sistema выход-из-системы
""".split()

VERB_FIRST = """
    delete remove destroy unsubscribe cancel deactivate verwijder
    supprimer effacer retirer annuler résilier désabonner se-désabonner désinscrire se-désinscrire
    désinscription eliminar borrar quitar suprimir cancelar anular darse-de-baja darme-de-baja
    desuscribirse excluir apagar remover deletar descadastrar elimina eliminare cancella rimuovi
    annulla disiscriviti usuń skasuj anuluj wypisz-się zrezygnuj smazat odstranit odebrat zrušit
    radera ta-bort avbryt avregistrera avsluta slet slett fjern annuller afmeld poista peruuta
    șterge anulează dezabonare удалить убрать отменить отписаться видалити скасувати відписатися
    изтрий διαγραφή κατάργηση ακύρωση hapus batalkan berhenti-berlangganan xóa xoá hủy huỷ
    حذف احذف إزالة إلغاء لغو מחק מחיקה הסר בטל ลบ ยกเลิก
""".split()
"""These stand before their object, as in "Delete post"."""

VERB_LAST = """
    löschen loeschen entfernen abbestellen kündigen kuendigen stornieren austragen abbrechen
    verwijderen annuleren opzeggen uitschrijven sil kaldır iptal iptal-et abonelikten-çık
    törlés törlése leiratkozás हटाएं हटाएँ मिटाएं रद्द-करें
""".split()
"""These may also stand after it, as in "Beitrag löschen"."""

AMBIGUOUS = "del cancel salir sair keluar sil çıkış выход вихід изход خروج".split()
"""These are common in ordinary URLs, and count there only by themselves or before an id."""

ONLY_IN_URLS = ("trash", "purge", "revoke")

UNSPACED = """
    退出 登出 注销 註銷 删除 刪除 移除 取消 退订 退訂
    ログアウト サインアウト 削除 退会 解約 解除 配信停止 キャンセル 取り消し 取り消す
    로그아웃 삭제 제거 탈퇴 취소 해지
""".split()
"""Chinese, Japanese and Korean join these to the words beside them."""

UNSPACED_TITLE_WORDS = "如何 怎么 怎麼 怎样 方法 教程 について とは 手順 には 방법 안내".split()
"""Words such as "how to", which mark the title of an article."""
