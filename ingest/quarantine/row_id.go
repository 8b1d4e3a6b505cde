package quarantine

import (
	"fmt"
	"hash/crc32"
	"strings"

	"dossier/model"
)

// RowID names a row in quarantine. A corrections file carries it, so that a row ranks where it first came, and cannot be corrected twice unnoticed.
type RowID struct {
	Delivery uint64
	File     int
	// Location is its line among all the files of its part, and Number its position in the quarantine.
	Location int64
	Number   int
}

// String starts with a letter, so that a spreadsheet leaves it alone.
// It ends in check digits, because a spreadsheet increments an ID that is filled down, which would name another row.
func (id RowID) String() string {
	text := fmt.Sprintf("q%d-%d-%d-%d", id.Delivery, id.File, id.Location, id.Number)
	return fmt.Sprintf("%s-%04x", text, uint16(crc32.ChecksumIEEE([]byte(text))))
}

// ParseRowID undoes String.
func ParseRowID(text string) (id RowID, ok bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	_, err := fmt.Sscanf(text, "q%d-%d-%d-%d-", &id.Delivery, &id.File, &id.Location, &id.Number)
	return id, err == nil && id.String() == text && id.Delivery > 0 && id.File >= 0 && id.Number >= 0 && id.Number < model.MostBadRows
}
