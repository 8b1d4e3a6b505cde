package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"dossier/client"
)

// The formats count bytes in 32 bits, and HBase refuses row keys of 32 KiB.
const (
	largestRow = 1 << 30
	largestKey = 8 << 10
)

// Validate is called by kong, once all the settings have their values.
func (s *settings) Validate() error {
	if min(int64(s.workers()), s.SparkFromRows, int64(s.MaxFileSize), int64(s.MaxFiles), int64(s.MaxUnpackedSize), s.MaxUnpackRatio,
		int64(s.MaxArchiveDepth), int64(s.MaxArchiveMembers), int64(s.MaxColumns),
		int64(s.MaxLineSize), int64(s.MaxJSONDepth), int64(s.MaxKeySize), int64(s.MaxDocumentSize), int64(s.MaxBacklog)) < 1 {
		return errors.New("--workers, --spark-from-rows and every --max- setting must be at least 1")
	}
	if s.MaxLineSize > largestRow/4 || s.MaxDocumentSize > largestRow || s.MaxKeySize > largestKey {
		return errors.New("--max-line-size may be at most 256MiB, --max-document-size 1GiB and --max-key-size 8KiB")
	}
	for _, address := range commaList(s.Cluster + "," + s.Join) {
		if host, _, err := net.SplitHostPort(address); err != nil || host == "" || net.ParseIP(host).IsUnspecified() {
			return fmt.Errorf("%s: --cluster and --join take a HOST:PORT at which nodes reach each other", address)
		}
	}
	switch joins := s.Join != "" || s.JoinTokenFile != ""; {
	case joins && (s.Join == "" || s.JoinTokenFile == "" || s.Cluster == ""):
		return errors.New("joining takes all of --cluster, --join and --join-token-file")
	case s.Cluster != "" && (!strings.HasPrefix(s.Lake, "hdfs://") || !strings.HasPrefix(s.Store, "hbase://")):
		return errors.New("--cluster needs storage that all nodes share; give --lake hdfs://… and --store hbase://…")
	case time.Duration(s.Lease) < time.Second:
		return errors.New("--lease must be at least 1s")
	}
	return cmp.Or(s.checkAccess(), s.checkMemory())
}

func (s *settings) checkAccess() error {
	for _, origin := range commaList(s.CORSOrigins) {
		if u, err := url.Parse(origin); err != nil || u.Host == "" || origin != u.Scheme+"://"+strings.ToLower(u.Host) {
			return fmt.Errorf("--cors-origins: write %s as a browser does, such as https://crm.example.com, with no path or star", origin)
		}
	}
	switch issuer, err := url.Parse(s.OIDCIssuer); {
	case s.SQLQueries < 1 || s.SQLMemory < 64<<20:
		return errors.New("--sql-queries must be at least 1, and --sql-memory 64MiB")
	case (s.OIDCIssuer == "") != (s.OIDCAudience == ""):
		return errors.New("give both --oidc-issuer and --oidc-audience, or tokens for any other service would be taken")
	case s.OIDCIssuer == "" && s.OIDCClientID != "":
		return errors.New("--oidc-client-id needs --oidc-issuer and --oidc-audience")
	case s.OIDCIssuer != "" && (err != nil || (issuer.Scheme != "https" && client.SchemeFor(issuer.Host) != issuer.Scheme)):
		return errors.New("--oidc-issuer must be an https URL")
	}
	return nil
}
