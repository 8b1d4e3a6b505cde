package bigquery

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	bq "cloud.google.com/go/bigquery"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"

	"dossier/egress"
)

// Dossier puts this BigQuery label on what it makes. It replaces no view and deletes no table that lacks it.
const ownerLabel = "dossier"

func hasStatus(err error, status int) bool {
	failure, ok := errors.AsType[*googleapi.Error](err)
	return ok && failure.Code == status
}

// connect opens the client, once. It makes a missing dataset if the model gives a location.
func (l *loader) connect(ctx context.Context) (err error) {
	if l.client != nil {
		return nil
	}
	to := l.Replica
	l.client, err = bq.NewClient(context.WithoutCancel(ctx), to.Project,
		option.WithAuthCredentialsFile(option.ServiceAccount, to.Google.CredentialsFile),
		option.WithEndpoint(to.Google.Endpoint), option.WithTelemetryDisabled())
	if err != nil {
		return fmt.Errorf("credentials_file: %w", err)
	}
	l.dataset = l.client.Dataset(to.Dataset)
	found, err := l.dataset.Metadata(ctx)
	if hasStatus(err, http.StatusNotFound) && to.Location == "" {
		return fmt.Errorf("there is no dataset %s; make it, or give the replica a location, such as EU", to.Dataset)
	} else if hasStatus(err, http.StatusNotFound) {
		found = &bq.DatasetMetadata{Location: to.Location}
		err = l.dataset.Create(ctx, found)
		if hasStatus(err, http.StatusConflict) {
			err = nil
		}
	}
	if err != nil {
		return err
	} else if to.Location != "" && !strings.EqualFold(to.Location, found.Location) {
		return fmt.Errorf("dataset %s is in %s, and the model says %s; choose another dataset, or correct the location",
			to.Dataset, found.Location, to.Location)
	}
	l.client.Location = found.Location
	return nil
}

func (l *loader) tableName() string { return fmt.Sprint(l.rows.name(), "_changes_", l.at.Generation) }

func (l *loader) labels() map[string]string {
	return map[string]string{ownerLabel: strings.ToLower(l.Cluster)}
}

func (l *loader) owns(found *bq.TableMetadata) bool {
	return found.Labels[ownerLabel] == l.labels()[ownerLabel]
}

// prepare makes the table or adds its new columns, and checks that it has the rows that were loaded.
func (l *loader) prepare(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, egress.CallTimeout)
	defer cancel()
	if err := l.connect(ctx); err != nil {
		return err
	}
	var schema bq.Schema
	for _, c := range fileColumns(l.at.Columns) {
		schema = append(schema, fieldOf(c))
	}
	table := l.dataset.Table(l.tableName())
	found, err := table.Metadata(ctx)
	switch {
	case hasStatus(err, http.StatusNotFound) && l.at.Rows == 0:
		return table.Create(ctx, &bq.TableMetadata{Schema: schema, Labels: l.labels(), Clustering: &bq.Clustering{Fields: []string{"_key"}}})
	case hasStatus(err, http.StatusNotFound):
		return &egress.StopError{Why: "table " + table.TableID + " has been deleted"}
	case err != nil:
		return err
	case int64(found.NumRows) != l.at.Rows && l.at.Job == nil:
		return &egress.StopError{Why: fmt.Sprintf("table %s has %d rows, and %d were loaded into it", table.TableID, found.NumRows, l.at.Rows)}
	}
	var change bq.TableMetadataToUpdate
	added := slices.DeleteFunc(schema, func(f *bq.FieldSchema) bool {
		return slices.ContainsFunc(found.Schema, func(has *bq.FieldSchema) bool { return strings.EqualFold(has.Name, f.Name) })
	})
	if len(added) > 0 {
		change.Schema = slices.Concat(found.Schema, added)
	}
	// A dataset may give its tables a lifetime.
	change.ExpirationTime = bq.NeverExpire
	if len(added) > 0 || !found.ExpirationTime.IsZero() {
		_, err = table.Update(ctx, change, found.ETag)
	}
	return err
}

// publishView points the view at the table. If its query is new, it also deletes the tables of earlier copies.
func (l *loader) publishView(ctx context.Context, query string, isNew bool) error {
	if err := l.prepare(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, egress.CallTimeout)
	defer cancel()
	view := l.dataset.Table(l.rows.name())
	found, err := view.Metadata(ctx)
	if hasStatus(err, http.StatusNotFound) {
		if err = view.Create(ctx, &bq.TableMetadata{ViewQuery: query, Labels: l.labels()}); err == nil {
			found, err = view.Metadata(ctx)
		}
	}
	switch {
	case err != nil:
		return err
	case !l.owns(found) || found.ViewQuery == "":
		return fmt.Errorf("the dataset has a %s that this cluster did not make; remove it, or give the replica a dataset of its own", view.TableID)
	case found.ViewQuery != query || !found.ExpirationTime.IsZero():
		if _, err := view.Update(ctx, bq.TableMetadataToUpdate{ViewQuery: query, ExpirationTime: bq.NeverExpire}, found.ETag); err != nil {
			return err
		}
	}
	if !isNew {
		return nil
	}
	return l.deleteEarlier(ctx)
}

func (l *loader) deleteEarlier(ctx context.Context) error {
	generation := regexp.MustCompile("^" + l.rows.name() + `_changes_\d{13}$`)
	for tables := l.dataset.Tables(ctx); ; {
		table, err := tables.Next()
		if errors.Is(err, iterator.Done) {
			return nil
		} else if err == nil && generation.MatchString(table.TableID) && table.TableID < l.tableName() {
			var found *bq.TableMetadata
			found, err = table.Metadata(ctx)
			if err == nil && l.owns(found) {
				err = table.Delete(ctx)
			}
		}
		if err != nil {
			return err
		}
	}
}
