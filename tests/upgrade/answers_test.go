package upgrade

import (
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"dossier/tests/harness"
)

// record is what the released program said about the fixture's data.
type record struct {
	// Tokens has the secret of each caller but the admin. They open nothing but the fixture.
	Tokens map[string]string `json:"tokens"`
	// Deliveries has the IDs of those that the tests go on with.
	Deliveries map[string]uint64 `json:"deliveries"`
	// Corrections is the file that the release gave for the delivery named "quarantined".
	Corrections string   `json:"corrections"`
	Answers     []answer `json:"answers"`
}

// answer is a request, and what came back. A request is a path to GET, or an SQL query.
type answer struct {
	Caller  string `json:"caller"`
	Request string `json:"request"`
	Status  int    `json:"status"`
	Body    string `json:"body,omitempty"`
}

func readRecord(t *testing.T) (r record) {
	text, err := os.ReadFile(answersFile)
	harness.Check(t, err)
	harness.Check(t, json.Unmarshal(text, &r))
	return r
}

// ask leaves out the text of an error, which a later release may reword.
func (r record) ask(n *harness.Node, caller, request string) answer {
	if caller != admin {
		n = n.WithToken(r.Tokens[caller])
	}
	var response harness.Response
	if strings.HasPrefix(request, "/") {
		response = n.Request("GET", request, "")
	} else {
		query, _ := json.Marshal(map[string]string{"query": request})
		response = n.Request("POST", "/v1/sql", string(query))
	}
	if response.StatusCode != http.StatusOK {
		response.Body = ""
	}
	return answer{caller, request, response.StatusCode, response.Body}
}

// requireSameAnswers asks the node all that the release was asked.
func (r record) requireSameAnswers(t *testing.T, n *harness.Node) {
	t.Helper()
	if len(r.Answers) == 0 {
		t.Fatal("no answers are recorded")
	}
	for _, want := range r.Answers {
		if got := r.ask(n, want.Caller, want.Request); !got.agreesWith(want) {
			t.Errorf("%s asked %s\n got %d %.1500s\nwant %d %.1500s", want.Caller, want.Request, got.Status, got.Body, want.Status, want.Body)
		}
	}
}

// agreesWith wants the same bytes for data. Dossier's own accounts of deliveries and versions may gain fields.
func (a answer) agreesWith(old answer) bool {
	isAccount := strings.HasPrefix(a.Request, "/v1/versions/") ||
		(strings.HasPrefix(a.Request, "/v1/deliveries") && !strings.Contains(a.Request, "/files/"))
	if !isAccount || a.Status != http.StatusOK {
		return a == old
	}
	var now, then any
	return json.Unmarshal([]byte(a.Body), &now) == nil && json.Unmarshal([]byte(old.Body), &then) == nil && extends(now, then)
}

// extends reports whether two JSON values are equal, but for members that only the first has.
func extends(now, then any) bool {
	switch then := then.(type) {
	case map[string]any:
		members, isObject := now.(map[string]any)
		for name, value := range then {
			if name == "detail" && members[name] != nil {
				continue // a message for people, which may be reworded
			}
			if !extends(members[name], value) {
				return false
			}
		}
		return isObject
	case []any:
		elements, isArray := now.([]any)
		return isArray && slices.EqualFunc(elements, then, extends)
	default:
		return now == then
	}
}
