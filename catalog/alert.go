package catalog

import "dossier/model"

// Alert is something that needs a person.
type Alert struct {
	Kind model.AlertKind
	// ID is the same for as long as it lasts.
	ID string
	// Text, Remedy and Ended name no value, key or file. Cause may.
	Text, Remedy, Ended, Cause string
	// Episode tells apart the times of one that may come and go unseen. Over marks the last as ended.
	Episode uint64
	Over    bool
	// Grave makes the cluster unhealthy. Quiet keeps it out of the status, and Minor out of alerts.
	Grave, Quiet, Minor bool
}
