// Package kerberos logs in from a keytab, and speaks SASL's GSSAPI mechanism as a client. It knows no service's framing.
//
// Invariants:
//   - No ticket is extended. One that ends is replaced by a new login from the keytab, so an outage of the KDC leaves nothing behind.
//   - A Session exists only once the server has proved that it has the service's key.
//   - A Session never has less protection than was asked for, and takes the server's messages only once and in order.
package kerberos

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	krb "github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// Credentials are the settings --keytab, --principal and --krb5-conf.
type Credentials struct {
	// Principal defaults to the keytab's first. _HOST in it stands for this host's name.
	Keytab, Principal, Krb5Conf string
}

// newClient gives one that logs in on first use, and again whenever its ticket ends.
func (c Credentials) newClient() (*krb.Client, error) {
	keys, err := keytab.Load(c.Keytab)
	if err != nil || len(keys.Entries) == 0 {
		return nil, fmt.Errorf("--keytab %s is not a keytab that this user can read; check it with `klist -k`", c.Keytab) // the library's error may quote keys
	}
	path := cmp.Or(c.Krb5Conf, "/etc/krb5.conf")
	config, err := loadKrb5Config(path)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w; correct --krb5-conf or KRB5_CONFIG", path, err)
	}
	// The KDC answers under the first type that it has a key of, and the keytab may have fewer.
	config.LibDefaults.DefaultTktEnctypeIDs = keytabsFirst(config.LibDefaults.DefaultTktEnctypeIDs, keys)
	// gokrb5 would keep trying to extend a renewable ticket that has ended, instead of logging in.
	types.UnsetFlag(&config.LibDefaults.KDCDefaultOptions, flags.RenewableOK)
	host, _ := os.Hostname()
	name, realm, _ := strings.Cut(OnHost(cmp.Or(c.Principal, keys.Entries[0].Principal.String()), host), "@")
	// Active Directory does not negotiate FAST.
	return krb.NewWithKeytab(name, cmp.Or(realm, config.LibDefaults.DefaultRealm), keys, config, krb.DisablePAFXFAST(true)), nil
}

// keytabsFirst moves the encryption types of which the keytab has a key to the front.
func keytabsFirst(ids []int32, keys *keytab.Keytab) []int32 {
	has := map[int32]int{}
	for _, entry := range keys.Entries {
		has[entry.Key.KeyType] = 1
	}
	return slices.SortedStableFunc(slices.Values(ids), func(a, b int32) int { return has[b] - has[a] })
}

// OnHost fills in the _HOST of a principal such as hbase/_HOST@EXAMPLE.COM.
func OnHost(principal, host string) string {
	return strings.ReplaceAll(principal, "_HOST", strings.ToLower(host))
}

// Login gets and keeps the tickets of one principal. Any number of goroutines may use it.
type Login struct {
	credentials Credentials
	name        string
	// turn holds the client while nobody uses it, since gokrb5's is not safe to share.
	turn    chan *krb.Client
	refused atomic.Bool
}

// Open reads the keytab and krb5.conf. It asks the KDC nothing until the first handshake.
func Open(credentials Credentials) (*Login, error) {
	client, err := credentials.newClient()
	if err != nil {
		return nil, err
	}
	l := &Login{credentials: credentials, name: client.Credentials.UserName() + "@" + client.Credentials.Domain(), turn: make(chan *krb.Client, 1)}
	l.turn <- client
	return l, nil
}

// Principal is who logs in, as NAME@REALM.
func (l *Login) Principal() string { return l.name }

// User is the first part of the principal's name, which Hadoop by default takes for the user's.
func (l *Login) User() string { return l.name[:strings.IndexAny(l.name, "/@")] }

// DropTickets has the next handshake start from the keytab. Call it when a server refuses a ticket, since it may have got new keys.
func (l *Login) DropTickets() { l.refused.Store(true) }

// Close stops the logins that replace each ticket before its end. It does not wait for a call to the KDC.
func (l *Login) Close() {
	go func() {
		client := <-l.turn
		client.Destroy()
		l.turn <- client
	}()
}

// ticket is a service's ticket, with what it takes to use it.
type ticket struct {
	messages.Ticket
	key         types.EncryptionKey
	client      types.PrincipalName
	clientRealm string
}

// ticket returns when the context ends, although gokrb5 takes none. The library gives each KDC five seconds.
func (l *Login) ticket(ctx context.Context, service string) (ticket, error) {
	var t ticket
	failure := make(chan error, 1)
	select {
	case client := <-l.turn:
		go func() {
			var err error
			client, t, err = l.fetch(client, service)
			l.turn <- client
			failure <- err
		}()
	case <-ctx.Done():
	}
	select {
	case err := <-failure:
		return t, err
	case <-ctx.Done():
		return ticket{}, fmt.Errorf("the KDC has not answered: %w; check that it runs, and --krb5-conf", ctx.Err())
	}
}

// fetch tries once more if the keytab has been replaced, so that new keys need no restart. It returns the client to use from now on.
func (l *Login) fetch(client *krb.Client, service string) (*krb.Client, ticket, error) {
	if l.refused.Swap(false) {
		if next, unread := l.credentials.newClient(); unread == nil {
			client.Destroy()
			client = next
		}
	}
	t, err := serviceTicket(client, service)
	if err == nil {
		return client, t, nil
	}
	if next, unread := l.credentials.newClient(); unread == nil && !reflect.DeepEqual(next.Credentials.Keytab(), client.Credentials.Keytab()) {
		client.Destroy()
		client = next
		t, err = serviceTicket(client, service)
	}
	if err != nil {
		err = explain(fmt.Errorf("get a Kerberos ticket of %s for %s: %w", l.name, service, err))
	}
	return client, t, err
}

func serviceTicket(client *krb.Client, service string) (t ticket, err error) {
	name, realm, hasRealm := strings.Cut(service, "@")
	if hasRealm {
		// gokrb5 finds a service's realm only by the last part of its name.
		client.Config.DomainRealm[name[strings.LastIndex(name, "/")+1:]] = realm
	}
	t.client, t.clientRealm = client.Credentials.CName(), client.Credentials.Domain()
	t.Ticket, t.key, err = client.GetServiceTicket(name)
	return t, err
}

// remedies pairs a part of an error's text with what to do about it. gokrb5 passes on most causes as text only.
var remedies = [][2]string{
	{"KDC_ERR_C_PRINCIPAL_UNKNOWN", "the KDC does not know this principal, so check --principal against `klist -k`"},
	{"KDC_ERR_S_PRINCIPAL_UNKNOWN", "the KDC does not know the server's principal, so check that in the site's configuration, and the server's host name"},
	{"KDC_ERR_CLIENT_REVOKED", "the principal is locked, so have the KDC's administrator unlock it"},
	{"KRB_AP_ERR_SKEW", "this host's clock is too far from the KDC's, so set it by NTP"},
	{"Networking_Error", "check that the KDC runs, and --krb5-conf"},
	{"ecrypting_Error", "the keytab is out of date or is for another principal, so export it again"},
	{"KDC_ERR_PREAUTH_FAILED", "the keytab is out of date, so export it again"},
}

func explain(err error) error {
	for _, remedy := range remedies {
		if strings.Contains(err.Error(), remedy[0]) {
			return fmt.Errorf("%w; %s", err, remedy[1])
		}
	}
	return err
}
