//go:build services && superset

package services

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestSupersetRegistersListsAndDrawsAChartWithATimeFilter(t *testing.T) {
	n := startWithPolicies(t)
	url := "postgresql://analyst:" + n.Token + "@" + n.Running.PG + "/dossier"
	prints(t, exec.Command(filepath.Join(os.Getenv("SUPERSET"), "bin", "python"), "chart_with_superset.py", url, t.TempDir()),
		"schemas: history information_schema public system", "public: claim_note income policy", "history: claim_note policy",
		"keys: (['policy_id'], 'policy')",
		"starts: [('2024-02-01', 10.49)]", "seen: [('2024-01-01', 10.5)]", "in history: [{'received': 2}]")
}
