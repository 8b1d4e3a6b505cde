package alert

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"strconv"
	"strings"

	"github.com/wneessen/go-mail"

	"dossier/egress"
	"dossier/storage/secret"
)

// Slack would read <…> in a name as a link or a mention.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func postToSlack(ctx context.Context, r *egress.Replication, text string) error {
	caller, err := egress.NewCaller(r.Channel.Slack, &r.Reader)
	if err != nil {
		return err
	}
	defer caller.Close()
	body, _ := json.Marshal(map[string]string{"text": slackEscapes.Replace(text)})
	_, err = caller.Post(ctx, "", body)
	return err
}

func sendMail(ctx context.Context, r *egress.Replication, subject, text string) error {
	m, message := r.Channel.Mail, mail.NewMsg()
	host, portText, _ := net.SplitHostPort(m.Server)
	port, _ := strconv.Atoi(portText)
	password, passwordErr := r.Read(m.Password)
	trust, trustErr := secret.TLSConfig(m.CAFile)
	if err := errors.Join(passwordErr, trustErr, message.From(m.From), message.To(m.To...)); err != nil {
		return err
	}
	message.Subject(strings.Join(strings.Fields(subject), " "))
	message.SetBodyString(mail.TypeTextPlain, text+"\n")
	trust.ServerName = host
	options := []mail.Option{mail.WithPort(port), mail.WithTLSConfig(trust)}
	switch m.TLS {
	case "implicit":
		options = append(options, mail.WithSSL())
	case "none":
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	}
	if m.User != "" {
		options = append(options, mail.WithSMTPAuth(mail.SMTPAuthAutoDiscover), mail.WithUsername(m.User), mail.WithPassword(password))
	}
	client, err := mail.NewClient(host, options...)
	if err != nil {
		return err
	}
	return client.DialAndSendWithContext(ctx, message)
}
