package secret

import (
	"testing"

	"dossier/model"
)

func TestThePasswordInAJDBCURLIsHidden(t *testing.T) {
	for _, url := range []string{
		"jdbc:postgresql://db/pas?user=u&password=hunter2&ssl=true",
		"jdbc:sqlserver://db:1433;user=u;password=hunter2;encrypt=true",
		"jdbc:sqlserver://db:1433;user=u;password={hunter2};encrypt=true",
		"jdbc:db2://db:50000/pas:user=u;password=hunter2;",
		"jdbc:oracle:thin:u/hunter2@//db:1521/pas",
	} {
		t.Setenv("URL", url)
		var r Reader
		if _, err := r.Read(model.Secret{Env: "URL"}); err != nil {
			t.Fatal(err)
		}
		if got := r.Hide("hunter2 is refused for " + url); got != "*** is refused for ***" {
			t.Errorf("%s: %s", url, got)
		}
	}
}
