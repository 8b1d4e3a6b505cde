package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"dossier/client"
	"dossier/model"
)

type tokenCommand struct {
	Create createTokenCommand `cmd:"" help:"Print a new token. It is not shown again."`
	List   listTokensCommand  `cmd:"" help:"List the tokens."`
	Revoke revokeTokenCommand `cmd:"" help:"End a token at once."`
}

type createTokenCommand struct {
	Role   model.Role `help:"admin (everything), loader (sends files), reader (documents and SQL without PII), or one of the model."`
	Sender string     `help:"Make it a loader's token that delivers as this sender of the model, and sees only its deliveries."`
	Name   string     `help:"Who or what it is for."`
	TTL    period     `name:"ttl" help:"How long it lasts, such as 12h or 90d. Default: until revoked." placeholder:"PERIOD"`
	output
}

func (t *createTokenCommand) Validate() error {
	if t.Role == "" && t.Sender == "" {
		return errors.New("give --role, or --sender")
	}
	return nil
}

func (t *createTokenCommand) Run(ctx context.Context, c *client.Client) error {
	seconds := int64(math.Ceil(time.Duration(t.TTL).Seconds()))
	token, err := c.CreateToken(ctx, client.NewToken{Role: t.Role, Sender: t.Sender, Name: t.Name, TTLSeconds: seconds})
	if err != nil {
		return err
	}
	return t.show(token, func() { say("%s", token.Secret) })
}

type listTokensCommand struct{ output }

func (t *listTokensCommand) Run(ctx context.Context, c *client.Client) error {
	tokens, err := c.Tokens(ctx)
	if err != nil {
		return err
	}
	return t.show(tokens, func() {
		g := newGrid("ID", "NAME", "ROLE", "SENDER", "CREATED", "EXPIRES")
		defer g.flush()
		for _, token := range tokens {
			g.row(token.ID, token.Name, token.Role, cmp.Or(token.Sender, "-"), token.CreatedAt, token.ExpiresAt)
		}
	})
}

type revokeTokenCommand struct {
	Token string `arg:"" name:"id-or-name" help:"As token list shows it."`
}

func (t *revokeTokenCommand) Run(ctx context.Context, c *client.Client) error {
	token, err := c.RevokeToken(ctx, t.Token)
	if err == nil {
		say("Token %s (%s) is revoked.", token.ID, token.Name)
	}
	return err
}
