package redact

import (
	"strings"
	"testing"
)

func TestACopyLacksTheLinesOrIsNotMade(t *testing.T) {
	const none = "no copy"
	for file, want := range map[string]string{
		"id,name\n1,Ann\n2,Bob\n":                          "id,name\n\n2,Bob\n",
		"id,name\r\n1,\"Ann, \"\"A\"\"\"\r\n2,Bob":         "id,name\r\n\r\n2,Bob",
		"id,name\n1,Ann":                                   "id,name\n",
		"id,name\n\n2,Bob\n":                               "id,name\n\n2,Bob\n",
		"{\"id\":2}\n{\"id\":1,\"height\":\"5\\\"\"}\n":    "{\"id\":2}\n\n",
		"id,name\n1,\"Ann\nSmith\"\n":                      none,
		"id,height,name\n1,5\",\"Ann\nSmith\"\n":           none,
		"id,name\r1,Ann\r2,Bob\n\n":                        none,
		"id,name":                                          none,
		"{\n\"id\": 1\n}\n":                                none,
		"[\n{\"id\": 1}\n]\n":                              none,
		"<all>\n<party>Ann</party>\n</all>\n":              none,
		"i\x00d\x00\n\x001\x00\n\x00":                      none,
		"id\n" + strings.Repeat("1", longestLine+1) + "\n": none,
	} {
		var got strings.Builder
		isFaithful, err := copyWithout(&got, strings.NewReader(file), []int64{2})
		if err != nil || isFaithful != (want != none) || (isFaithful && got.String() != want) {
			t.Errorf("%.80q gives %.80q, %t, %v", file, got.String(), isFaithful, err)
		}
	}
}
