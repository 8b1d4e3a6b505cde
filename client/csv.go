package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

const (
	// CSVStart is the byte order mark, without which Excel does not read UTF-8.
	CSVStart = "\uFEFF"
	// CSVFailure is a byte that UTF-8 never has. It comes before the Problem of a query that fails after some rows.
	CSVFailure = 0xFF
)

// SQLAsCSV runs a query, and writes its result without CSVStart.
func (c *Client) SQLAsCSV(ctx context.Context, q Query, out io.Writer) error {
	text, _ := json.Marshal(q)
	response, err := c.send(ctx, http.MethodPost, "/v1/sql?format=csv", bytes.NewReader(text), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer := bufio.NewReaderSize(response.Body, 64<<10)
	_, err = answer.Discard(len(CSVStart))
	for err == nil || errors.Is(err, bufio.ErrBufferFull) {
		var rows []byte
		rows, err = answer.ReadSlice(CSVFailure)
		if _, err := out.Write(bytes.TrimSuffix(rows, []byte{CSVFailure})); err != nil {
			return err
		}
		if err == nil {
			problem := &Problem{}
			return errors.Join(json.NewDecoder(answer).Decode(problem), problem)
		}
	}
	if !errors.Is(err, io.EOF) {
		return fmt.Errorf("the answer was cut short: %w", err)
	}
	return nil
}
