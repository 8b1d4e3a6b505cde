package health

import (
	"fmt"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan/damage"
	"dossier/coordinator/state"
	"dossier/model"
)

const (
	// The status names this many damaged files.
	damageShown = 20
	// It tells of lost versions for this long.
	lossShownFor = 7 * 24 * time.Hour
)

func damageAlerts(s *state.State) (alerts []catalog.Alert) {
	for d := range s.Damage.All() {
		if table := s.Model().TableByID(d.Table); table != nil && time.Since(d.LeftAt) < lossShownFor && len(alerts) < damageShown {
			alerts = append(alerts, catalog.Alert{
				Text: fmt.Sprintf("table %s has lost the rows of delivery %d, whose original was given up", table.Name, d.Delivery), Minor: true,
				Remedy: "send that file again if there is a copy; its rows then count as the newest",
			})
		}
		if d.GivenUp || len(alerts) == damageShown {
			continue
		}
		alert := newAlert(model.DamageAlert, "stored file "+d.Name, "is damaged", "it is being derived again; see `dossier jobs`",
			"is no longer needed, or is sound again")
		alert.Cause, alert.Grave = d.Reason, true
		if damage.NeedsAPerson(d) {
			alert.Remedy = damage.Remedy(d)
		}
		alerts = append(alerts, alert)
	}
	for d := range s.Documents.All() {
		lost := time.UnixMilli(int64(d.Lost)).UTC()
		switch subject := "document " + d.Name; {
		case d.Lost != 0 && !d.Built:
			alert := newAlert(model.DamageAlert, subject, "has lost records in the store", "it is being built again; see `dossier jobs`", "is whole again")
			alert.Grave = true
			alerts = append(alerts, alert)
		case d.Lost != 0 && time.Since(lost) < lossShownFor:
			alerts = append(alerts, catalog.Alert{
				Text: fmt.Sprintf("%s was built again at %s, after the store had lost records", subject, lost.Format(time.RFC3339)), Minor: true,
				Remedy: "earlier versions may be gone, and readers of its feed must start again; check the store's disk, or who dropped its table",
			})
		}
	}
	return alerts
}
