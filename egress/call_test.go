package egress

import (
	"testing"

	"dossier/model"
)

// No call is made: a caller only reads its address.
func TestANamedURLTakesNoPIIOverPlainHTTP(t *testing.T) {
	for address, refused := range map[string]bool{"http://crm.invalid": true, "//crm.invalid": true, "https://crm.invalid": false, "http://127.0.0.1": false} {
		t.Setenv("CRM_URL", address)
		for _, kind := range []model.ReplicaKind{model.ToWebhook, model.ToSearch, model.ToS3} {
			replica := &model.Replica{PII: true, Destination: model.Destination{Kind: kind, Call: model.Call{Hidden: model.Secret{Env: "CRM_URL"}}}}
			r := &Replication{Connector: &model.Connector{Replica: replica}, Derive: func(string) []byte { return make([]byte, 32) }}
			if _, err := r.NewCaller(); (err != nil) != refused {
				t.Errorf("%s at %s: %v", kind, address, err)
			}
		}
	}
}
