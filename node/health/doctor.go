package health

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"dossier/client"
	"dossier/storage/lake"
	"dossier/storage/lake/hdfs"
	"dossier/storage/store/hbase"
)

// ExamineCall is the name under which a node must answer other nodes with its Site's Examine.
const ExamineCall = "examine"

const (
	examineTimeout = 45 * time.Second
	expiryNotice   = 14 * 24 * time.Hour
)

type findings []client.Finding

func (f *findings) add(check string, level client.Level, format string, args ...any) {
	*f = append(*f, client.Finding{Check: check, Level: level, Detail: fmt.Sprintf(format, args...)})
}

// Examine tries everything that the node depends on, and says how to fix what fails.
func (s Site) Examine(ctx context.Context) []client.Finding {
	ctx, cancel := context.WithTimeout(ctx, examineTimeout)
	defer cancel()
	var f findings
	s.examineLake(ctx, &f)
	s.examineStore(ctx, &f)
	s.examineDisk(&f)
	s.examineDiskEncryption(&f)
	s.examineCertificates(&f)
	return f
}

func (s Site) examineLake(ctx context.Context, f *findings) {
	started := time.Now()
	err := s.tryLake(ctx, func(name string, modified time.Time) {
		f.add("lake", client.Fine, "%s took a file in %s", s.LakeLocation, time.Since(started).Round(time.Millisecond))
		hdfs, remote := s.Lake.(*hdfs.Lake)
		if !remote {
			return
		}
		s.examineEncryption(ctx, hdfs, name, f)
		s.examineSpark(ctx, name, f)
		concerns, err := hdfs.Concerns(ctx, name)
		if err != nil {
			concerns = append(concerns, err.Error())
		}
		if conf, _ := s.Hadoop.Settings(); conf != nil && conf["dfs.datanode.synconclose"] != "true" {
			concerns = append(concerns, "a power cut could lose part of HBase's files; set dfs.datanode.synconclose=true on the DataNodes")
		}
		for _, concern := range concerns {
			f.add("lake", client.Warning, "%s", concern)
		}
		if modified.Before(started.Add(-worryingSkew)) || modified.After(time.Now().Add(worryingSkew)) {
			f.add("clock", client.Warning, "it is %s from the NameNode's; keep all clocks by NTP", time.Since(modified).Round(time.Second))
		} else {
			f.add("clock", client.Fine, "it agrees with the NameNode's")
		}
	})
	if err != nil {
		f.add("lake", client.Failure, "%v", err)
	}
}

func (s Site) examineSpark(ctx context.Context, probe string, f *findings) {
	if s.Spark == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, examineTimeout/2)
	defer cancel()
	if err := s.Spark.Try(ctx, probe); err != nil {
		f.add("spark", client.Failure, "%v; check that it runs, and that it reaches the lake as the same HDFS user as Dossier", err)
	} else {
		f.add("spark", client.Fine, "%s reads the lake", s.Spark.Address())
	}
}

func (s Site) examineStore(ctx context.Context, f *findings) {
	started := time.Now()
	_, err := s.readStore(ctx, labelKey)
	detail := fmt.Sprintf("%s answered in %s", s.StoreLocation, time.Since(started).Round(time.Millisecond))
	if remote, ok := s.Store.(*hbase.Store); ok && err == nil {
		var security string
		security, err = remote.Examine(ctx, LabelCollection)
		detail += ", " + security
	}
	if err != nil {
		f.add("store", client.Failure, "%v", err)
	} else {
		f.add("store", client.Fine, "%s", detail)
	}
}

func (s Site) examineDisk(f *findings) {
	free, total, _ := lake.Space(s.Spool) // CheckDisk reports a failure
	space := humanize.IBytes(uint64(free)) + " of " + humanize.IBytes(uint64(total))
	switch err := s.CheckDisk(0); {
	case err != nil:
		f.add("disk", client.Failure, "%v", err)
	case free < total/20 || free < 2*s.MinFreeBytes:
		f.add("disk", client.Warning, "only %s is free; free some space, or lower --cache-size", space)
	default:
		f.add("disk", client.Fine, "%s is free", space)
	}
}

func (s Site) examineCertificates(f *findings) {
	const remedy = "replace the files of --tls-cert and --tls-key, which needs no restart"
	for _, certificate := range s.Certificates {
		switch expiry, err := certificate.Status(); {
		case time.Until(expiry) < 0:
			f.add("certificate", client.Failure, "it expired at %s; %s", expiry.Format(time.RFC3339), remedy)
		case err != nil:
			f.add("certificate", client.Warning, "the one before stays in use, since renewing failed: %v; %s", err, remedy)
		case time.Until(expiry) < expiryNotice:
			f.add("certificate", client.Warning, "it expires at %s; %s", expiry.Format(time.RFC3339), remedy)
		default:
			f.add("certificate", client.Fine, "it lasts until %s", expiry.Format(time.DateOnly))
		}
	}
	*f = slices.Compact(*f)
}

// ExamineCluster has every node examine its site, and adds what shows only between nodes.
func (m *Monitor) ExamineCluster(ctx context.Context) []client.Finding {
	ctx, cancel := context.WithTimeout(ctx, examineTimeout+m.Coordinator.Lease)
	defer cancel()
	members := m.members()
	found := make([]findings, len(members))
	var examinations errgroup.Group
	for i, n := range members {
		examinations.Go(func() error { found[i] = m.examineMember(ctx, n); return nil })
	}
	_ = examinations.Wait()
	return slices.Concat(m.examineVoters(members), slices.Concat(found...))
}

func (m *Monitor) examineMember(ctx context.Context, n member) (f findings) {
	if n.ID == m.Coordinator.Node {
		f = m.Examine(ctx)
	} else {
		if !n.up {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, m.Coordinator.Lease)
			defer cancel()
		}
		if err := m.Coordinator.Peers.Call(ctx, n.ID, ExamineCall, struct{}{}, &f); err != nil {
			f.add("node", client.Failure, "%v; start it, open its cluster port for TCP and UDP, and give all nodes certificates of one CA; "+
				"if it is gone for good, run `dossier cluster remove %s`", err, n.ID)
		}
	}
	if skew := n.contact.Skew; n.up && skew.Abs() > worryingSkew {
		f.add("clock", client.Failure, "the node %s", wrongClock(skew))
	} else if n.up && n.Role != "leader" {
		f.add("clock", client.Fine, "it is %s from the leader's", skew.Round(time.Millisecond))
	}
	for i := range f {
		f[i].Node = n.ID
	}
	return f
}

func (m *Monitor) examineVoters(members []member) (f findings) {
	if err := m.hasLeader(); err != nil {
		f.add("cluster", client.Failure, "%v", err)
		return f
	}
	inRack, voters := map[string][]string{}, 0
	for _, n := range members {
		if n.Role != "worker" {
			inRack[n.Rack] = append(inRack[n.Rack], n.ID)
			voters++
		}
	}
	if voters == 2 {
		f.add("cluster", client.Warning, "with two voters, losing either stops deliveries; add a third node")
	}
	for rack, ids := range inRack {
		if voters > 2 && len(ids)*2 > voters {
			f.add("cluster", client.Warning, "losing rack %s would take the quorum (%s); "+
				"spread nodes over three racks, and give each its --rack", rack, strings.Join(ids, ", "))
		}
	}
	return f
}
