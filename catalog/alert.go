package catalog

import "dossier/model"

// Alert is something that needs a person.
type Alert struct {
	Kind model.AlertKind
	// ID stays the same for as long as the alert lasts.
	ID string
	// Text says what is wrong, Remedy what to do, and Ended what to say once it is over. They name no value, key or file. Cause may.
	Text, Remedy, Ended, Cause string
	// Episode changes each time that the alert is raised anew, so that it is sent again even if nobody saw it end in between.
	// Over says that the latest episode has ended.
	Episode uint64
	Over    bool
	// Grave makes the cluster unhealthy. Quiet leaves it out of the status, and Minor out of the alert channels.
	Grave, Quiet, Minor bool
}
