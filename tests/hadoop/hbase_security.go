package hadoop

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"maps"
	"net"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"

	"dossier/storage/kerberos"
	"dossier/storage/store/hbase/rpc"
)

// Namespace is the only one in which the principal dossier has rights, if there is Kerberos.
const Namespace = "insurance"

// HBase is what a node needs to reach the cluster's.
func (c *Cluster) HBase() rpc.Site {
	site := rpc.Site{Conf: c.Path("conf")}
	if c.Kerberos {
		site.Login = kerberos.Credentials{Keytab: c.Path("dossier.keytab"), Krb5Conf: c.Path("krb5.conf")}
	}
	if c.HBaseTLS {
		site.CA, site.Cert, site.Key = c.Path("hbase.pem"), c.Path("hbase.pem"), c.Path("hbase-key.pem")
	}
	return site
}

// secureHBase has servers log in, check each caller's rights, and take nothing but TLS, as far as the options say.
func (c *Cluster) secureHBase(site settings) error {
	if c.Kerberos {
		site["hbase.security.authentication"], site["hbase.security.authorization"] = "kerberos", true
		site["hbase.rpc.protection"] = cmp.Or(c.Protection, "authentication")
		for _, server := range []string{"master", "regionserver"} {
			site["hbase."+server+".kerberos.principal"], site["hbase."+server+".keytab.file"] = serverPrincipal, c.Path("server.keytab")
		}
		for _, host := range []string{"master", "regionserver", "region"} {
			site["hbase.coprocessor."+host+".classes"] = "org.apache.hadoop.hbase.security.access.AccessController"
		}
	}
	if !c.HBaseTLS {
		return nil
	}
	maps.Copy(site, settings{
		"hbase.server.netty.tls.enabled": true, "hbase.client.netty.tls.enabled": true, "hbase.server.netty.tls.supportplaintext": false,
		"hbase.rpc.tls.keystore.location": c.Path("hbase-key.pem"), "hbase.rpc.tls.truststore.location": c.Path("hbase.pem"),
		"hbase.client.netty.tls.handshaketimeout": 60_000,
	})
	return c.writeCertificate()
}

// writeCertificate makes one that servers and clients share, and that is its own CA.
func (c *Cluster) writeCertificate() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: c.Host}, DNSNames: []string{c.Host}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
	return errors.Join(err, keyErr, c.write("hbase.pem", certificate),
		c.write("hbase-key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))+certificate))
}

// openAdmin connects as the servers' own user.
func (c *Cluster) openAdmin() (err error) {
	site := c.HBase()
	site.Login.Keytab = c.Path("server.keytab")
	c.Admin, err = rpc.Open("", "", site)
	return err
}

// makeNamespace does what the manual asks of an administrator, and waits until the grant counts.
func (c *Cluster) makeNamespace() error {
	ctx, name := context.Background(), []byte(Namespace)
	if err := c.Admin.Procedure(ctx, "CreateNamespace", &pb.CreateNamespaceRequest{NamespaceDescriptor: &pb.NamespaceDescriptor{Name: name}}); err != nil {
		return err
	}
	// gohbase lacks these messages. The actions are to read, write, create and administer, and the type is that of a namespace.
	field := func(dst []byte, number protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(dst, number, protowire.BytesType), value)
	}
	actions := field(field(nil, 1, name), 2, []byte{0, 1, 3, 4})
	permission := field(protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), 2), 3, actions)
	grant := rpc.Fields(field(field(nil, 1, []byte("dossier")), 3, permission))
	user, err := rpc.Open("", "", c.HBase())
	if err != nil {
		return err
	}
	defer user.Close()
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, cmp.Or(c.Admin.Master(ctx, "Grant", grant, &emptypb.Empty{}),
			user.Master(ctx, "GetNamespaceDescriptor", &pb.GetNamespaceDescriptorRequest{NamespaceName: new(Namespace)}, &emptypb.Empty{}))
	}, backoff.WithBackOff(backoff.NewConstantBackOff(200*time.Millisecond)), backoff.WithMaxElapsedTime(2*time.Minute))
	return err
}
