//go:build services

package services

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"dossier/tests/harness"
)

// shellInCopy runs scripts in a copy of the tree, so that a demo which a developer has running is left alone.
func shellInCopy(t *testing.T) func(script string) string {
	clone, folder := t.TempDir(), "../.."
	builds, err := exec.Command("go", "env", "GOCACHE").Output()
	harness.Check(t, err)
	shell := func(script string) string {
		command := exec.Command("bash", "-e", "-o", "pipefail", "-c", script)
		// With a cache folder of their own, commands find no other node.
		command.Dir, command.Env = folder, append(os.Environ(), "XDG_CACHE_HOME="+clone+"/.cache", "GOCACHE="+strings.TrimSpace(string(builds)))
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, output)
		}
		return string(output)
	}
	shell("tar -c --exclude='./.?*' --exclude=./bin . | tar -x -C '" + clone + "'")
	folder = clone
	return shell
}

func TestTheDemoAndTheQuickStartWork(t *testing.T) {
	shell := shellInCopy(t)
	t.Cleanup(func() { shell("make demo-stop") })
	printed := shell("make demo")
	lines := regexp.MustCompile(`(?m)^  (curl|bin/dossier) .*`).FindAllString(printed, -1)
	if len(lines) != 5 {
		t.Fatalf("the demo printed %q", lines)
	}
	for i, want := range []string{"BIRCH", `"paid_to_date":`, "claim_payment.amount"} {
		if output := shell(lines[2+i]); !strings.Contains(output, want) {
			t.Errorf("%s gives %s", lines[2+i], output)
		}
	}
	before, _, after := shell(lines[0]), shell(lines[1]), shell(lines[0])
	if !strings.Contains(before, `"policy_number":"P-00000042"`) || strings.Contains(before, "Europe") || !strings.Contains(after, "Cover extended to Europe") {
		t.Fatalf("before the change:\n%s\nafter:\n%s", before, after)
	}
	link := regexp.MustCompile(`(http\S+)/#pass=(\S+)`).FindStringSubmatch(printed)
	harness.Has(t, shell("curl -s -H 'Authorization: Bearer "+link[2]+"' "+link[1]+"/v1/session"), `"role":"admin"`)

	_, readme, _ := strings.Cut(shell("cat README.md"), "With your own files")
	quickStart := regexp.MustCompile(`(?m)(^    .*\n)+`).FindString(readme)
	// Any free port serves, and the node ends with the script.
	output := shell(
		"go run ./examples/generate -policies 200 exports; export DOSSIER_HTTP=127.0.0.1:0; trap 'kill $!' EXIT\n" + quickStart + "wc -l policies.ndjson",
	)
	harness.Has(t, output, "200 policies.ndjson", "(1 row)", "/#pass=")
}

func TestTheManualAddsACarrierToTheDemo(t *testing.T) {
	shell := shellInCopy(t)
	t.Cleanup(func() { shell("make demo-stop") })
	page := shell("cat docs/carriers.md")
	_, steps, _ := strings.Cut(page, "## Adding a carrier")
	steps, _, _ = strings.Cut(steps, "\n## ")
	var script string
	for _, block := range regexp.MustCompile(`(?m)\n\n((^    \S.*\n)+)`).FindAllStringSubmatch(steps, -1) {
		script += block[1]
	}
	output := shell(script + `bin/dossier sql --format csv "select carrier, count(*), sum(premium) from policy group by all order by all"`)
	harness.Has(t, output, "ALDER,3,602.49", "BIRCH,2,507.65", "CEDAR,2,929.10", "DAMSON,2,404.50", "FLOOD")
	proposed := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(steps)[1]
	harness.Has(t, shell("cat my-model/damson.yaml"), proposed)
	harness.Has(t, shell("bin/dossier init --copybook examples/carriers/birch.cpy examples/carriers/files/birch"), "many: cover", "count: {at: 2-7")
}
