package bigquery

import (
	"testing"

	"dossier/egress"
	"dossier/query/lookup"
)

func TestADocumentTooLargeForARowLeavesAnError(t *testing.T) {
	c := &lookup.Changed{Key: "1", Body: make([]byte, 100_000_000)}
	dropIfTooLarge(c)
	if egress.Absent(c) || len(egress.AppendChange(nil, c)) > 1000 {
		t.Errorf("%d bytes, and %v", len(c.Body), c.Unservable)
	}
}
