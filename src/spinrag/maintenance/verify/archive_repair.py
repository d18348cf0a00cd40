from spinrag.store import settings
from spinrag.store.archive import cdxj
def repair_archive(db, files, log): raise NotImplementedError
def rewrite_cdxj(folder, db):
    settings.remember(db, "cdxj", None)
    cdxj.refresh(db, settings.load_options(db).bucket)
