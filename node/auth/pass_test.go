package auth

import (
	"testing"
	"time"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/coordinator/trust"
	"dossier/model"
)

func TestAPassEndsInTimeAndCannotBeRenewedOrForged(t *testing.T) {
	passes, s, now := Passes{trust.Keys{Secret: []byte("ours")}.Sealer("passes")}, state.New().Draft(), time.Now()
	token, _ := NewToken("id", "name", model.Admin, 0)
	s.Tokens.Put(token.ID, &token)
	opened := func(text string, after time.Duration) *catalog.Token {
		found, _ := passes.authenticate(s, text, now.Add(after))
		return found
	}
	link, _ := passes.Issue(&token, LinkLife, now)
	if opened(link, time.Minute) == nil || opened(link, LinkLife+time.Second) != nil {
		t.Fatal("a link does not last for its life alone")
	}
	session, _ := passes.Issue(opened(link, time.Minute), SessionLife, now.Add(time.Minute))
	renewed, _ := passes.Issue(opened(session, 7*time.Hour), SessionLife, now.Add(7*time.Hour))
	if opened(renewed, SessionLife-time.Second) == nil || opened(renewed, SessionLife+time.Second) != nil {
		t.Error("a renewed pass does not end with the first")
	}
	if foreign, _ := (Passes{trust.Keys{Secret: []byte("theirs")}.Sealer("passes")}).Issue(&token, LinkLife, now); opened(foreign, 0) != nil {
		t.Error("another cluster's pass was taken")
	}
	replaced, _ := NewToken("id", "name", model.Admin, 0)
	s.Tokens.Put(token.ID, &replaced)
	if opened(session, time.Hour) != nil {
		t.Error("a pass outlasts its token")
	}
}
