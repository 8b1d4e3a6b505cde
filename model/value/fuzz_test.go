package value_test

import (
	"bytes"
	"testing"

	"dossier/model"
	"dossier/model/value"
)

// Whatever is accepted, in any spelling, must read back from Dossier's own spelling as the same value.
func FuzzValues(f *testing.F) {
	types := []string{"text", "bigint", "decimal(12,2)", "decimal(38,9)", "double", "boolean", "date", "timestamp", "timestamptz", "json"}
	formats := []model.Format{{}, {Dates: "dd/mm/yyyy", Decimal: ",", Timezone: "Europe/London"}, {Dates: "mm/dd/yyyy", Decimal: "."}}
	for i := range types {
		for _, text := range []string{"-1.200,50", "1e3", "31 Jan 2024 10:00:00.5 pm +01:00", "20240131", `{"a":[1]}`, "yes"} {
			f.Add(uint8(i), uint8(i), []byte(text))
		}
	}
	f.Fuzz(func(t *testing.T, kind, format uint8, text []byte) {
		typ, _ := model.ParseType(types[int(kind)%len(types)])
		parser := value.NewParser(formats[int(format)%len(formats)], 256)
		field, err := parser.Append(nil, typ, text)
		if err != nil {
			return
		}
		own := value.AppendText(nil, typ, field)
		if again, err := (&value.Parser{MaxJSONDepth: 256}).Append(nil, typ, own); err != nil || !bytes.Equal(again, field) {
			t.Errorf("%q as %s is spelled %q, which reads back otherwise: %v", text, typ, own, err)
		}
	})
}
