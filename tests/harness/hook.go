package harness

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"time"
)

// Sign gives a text's HMAC-SHA256.
func Sign(key, text string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// HookAt calls a table's webhook, signed as Standard Webhooks has it, with no token.
func (n *Node) HookAt(at time.Time, table, key, id, body string) Response {
	signature := base64.StdEncoding.EncodeToString(Sign(key, fmt.Sprint(id, ".", at.Unix(), ".", body)))
	return n.WithToken("").
		Request("POST", "/hooks/"+table, body, "Webhook-Id", id, "Webhook-Timestamp", fmt.Sprint(at.Unix()), "Webhook-Signature", "v1,old v1,"+signature)
}
