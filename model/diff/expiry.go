package diff

import (
	"cmp"
	"time"

	"dossier/model"
)

// compareExpiry spells out what a model will remove by itself, since that cannot be undone.
func (d *Diff) compareExpiry(old, next *model.Model) {
	compare := func(what string, was, is time.Duration) {
		if was == is {
			return
		}
		d.Expires = true
		warning := ""
		if is != 0 && (was == 0 || is < was) {
			warning = "; what is older will be removed for good"
		}
		d.describe("~ %s: retain %s → %s%s", what, model.SpellRetention(was), model.SpellRetention(is), warning)
	}
	for _, t := range next.Tables {
		was := cmp.Or(old.TableByID(t.ID), &model.Table{}).Retain
		compare("originals of "+t.Name, was.OfOriginals(), t.Retain.OfOriginals())
		compare("history of "+t.Name, was.History, t.Retain.History)
	}
	compare("audit log", old.AuditRetention, next.AuditRetention)
	for _, s := range next.Subjects {
		if before := old.Subject(s.Name); s.Due != nil && (before == nil || before.Due == nil || before.Due.SQL != s.Due.SQL) {
			d.Expires = true
			d.describe("~ subject %s: the people whom `due` lists will be erased for good, each day from tomorrow, and by `dossier expire`", s.Name)
		}
	}
}
