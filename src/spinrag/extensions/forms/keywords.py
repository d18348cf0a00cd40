"""The words that show what a form does. All are in lower case and without accents."""

import re
from urllib.parse import unquote

from spinrag.model.text import without_accents

_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W\d_]+")


def normalize(text: str) -> str:
    """Return the words of a text: `addToCart` and `Add to cart!` both give `add to cart`."""
    bare = without_accents(_CAMEL_CASE.sub(" ", unquote(text)))
    return " ".join(_WORD.findall(bare.lower()))


def _any_of(words: str, unspaced: str = "") -> re.Pattern[str]:
    """Compile a list of words, in which `*` stands for more letters and `_` for a space or none."""
    spaced = "|".join(words.split()).replace("*", r"\w*").replace("_", " ?")
    return re.compile("|".join([rf"\b(?:{spaced})\b", *unspaced.split()]))


SEARCHING = _any_of(
    """search* sitesearch quicksearch fullsearch find finder look_up query queries keyword* filter*
    browse explore refine *zoek zoek* *zoeken vind vinden trefwoord* blader* such* *suche finden
    stichwort* recherch* cherch* trouver filtr* busca* busqueda* cerca ricerca pesquis* procurar
    szukaj* wyszuk* sok soka sog søk søg hae haku hledat vyhledat kereses ara cauta cari
    поиск* найти искать пошук* αναζητηση بحث חיפוש""",
    "搜索 搜尋 查询 查詢 検索 검색",
)
SHOWING = _any_of(
    """show view list display results catalog* catalogue* toon tonen bekijk* resultaten anzeigen
    zeigen katalog afficher voir mostrar mostra ver"""
)
NEUTRAL = _any_of("go ok submit submit_query apply enter ga start los toepassen valider ir vai")
"""These button labels say nothing about a form's purpose."""
QUERY_NAMES = _any_of("q s k kw qs qt term terms words searchterm")
FACETS = _any_of(
    """cat categor* kategor* genre* subject* topic* rubri* onderwerp* soort thema* collecti*
    department* brand merk author auteur year jaar"""
)

ACTIONS = _any_of(
    """log_in log_on log_out log_off sign_in sign_on sign_out sign_up subscribe* unsubscribe* join
    buy purchase pay check_out add_to_cart add_to_basket add_to_bag add place_order order_now
    book_now reserve donate vote reply upload del delete* remove* destroy erase purge trash revoke
    cancel unlink save create edit rename publish approve confirm reset_password invite send_message
    e_mail_me notify_me alert_me replace replace_all *delete *remove *subscribe
    inloggen uitloggen aanmeld* afmeld* meld_aan abonneer* abonneren inschrijv* schrijf* uitschrijv*
    registreer* registreren bestel bestellen koop kopen betaal betalen afrekenen reserveer
    reserveren doneer doneren stem stemmen reageer reageren plaats_reactie uploaden verwijder*
    wis wissen opslaan toevoegen annuleer annuleren opzeggen
    anmeld* abmeld* einloggen ausloggen abonnier* abbestellen registrier* kaufen bezahlen buchen
    spenden abstimmen kommentieren hochladen losch* loesch* entfern* speichern hinzufugen
    connexion connecter deconnexion abonner desabonner inscri* desinscri* commander acheter payer
    reserver voter commenter televerser supprim* effacer ajouter enregistrer
    iniciar_sesion cerrar_sesion acceder entrar suscrib* registrar* comprar pagar reservar votar
    comentar subir eliminar borrar anadir guardar accedi iscriv* registrati acquista compra
    commenta carica elimina cancella rimuovi assinar inscrev* excluir apagar remover
    zaloguj* zapisz* zamow kup usun logga_in prenumerera kop radera ta_bort slet slett tilmeld
    войти выйти подписаться купить заказать загрузить удалить""",
    """登录 登入 注册 订阅 购买 上传 删除 刪除 ログイン 登録 購読 購入 アップロード 削除
    로그인 구독 구매 업로드 삭제""",
)
"""These words never describe a search."""
TRANSACTIONS = _any_of(
    """order ordering cart basket comment comments post newsletter* subscription register
    registration contact feedback guestbook poll booking password account update send
    bestelling winkelwagen* winkelmand* reactie nieuwsbrief* gastenboek wachtwoord verstuur
    versturen verzend* bestellung warenkorb kommentar kontakt senden absenden commande panier
    commentaire envoyer pedido carrito comentario boletin enviar ordine ordina carrello commento
    invia заказ корзина комментарий отправить""",
    "评论 订单 コメント 注文 댓글 주문",
)
"""These words describe a search only beside a word for searching, as in "Search comments"."""
PERSONAL = _any_of(
    """e_mail* mail courriel correo pass passw* pwd pin wachtwoord user_name gebruikersnaam phone
    telefoon* telefon* telephone iban card_number qty quantity aantal menge quantite cantidad
    amount bedrag coupon voucher message bericht nachricht comment reactie captcha otp"""
)
"""These are the names of fields for personal data."""
COMMANDS = _any_of(
    "a act action actie aktion do cmd command op operation task method func route mode page"
)
"""These are the names of fields that tell the server what to do."""

SORTING = _any_of(
    """sort* order* ord orden* srt dir direction asc desc ascending descending newest oldest
    relevan* volgorde oplopend aflopend nieuwste reihenfolge tri trier ordre"""
)
PAGE_SIZE = _any_of(
    """per_page *perpage page_size limit rows rpp pp num hits max_results results count
    per_pagina aantal pro_seite par_page por_pagina"""
)
PAGING = _any_of(
    "page paged pg pag page_no page_num* pagina seite start offset from skip first topdoc cursor"
)
NEXT_PAGE = _any_of(
    """next next_page next_results more more_results show_more load_more older older_posts
    older_entries volgende volgende_pagina verder meer meer_resultaten weiter nachste nachste_seite
    suivant suivante page_suivante siguiente successiv* avanti proxim* seguinte nasta neste næste
    nastepna далее следующая""",
    "下一页 下一頁 次へ 次のページ 다음",
)
