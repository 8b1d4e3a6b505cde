package propose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/ingest/copybook"
	"dossier/model"
)

// A copybook has several types of record if it has several items of level 01, or groups that redefine much of its one record.
// Of any other items that share their bytes, only the first is read.

// recordType is one way to read a file's records.
type recordType struct {
	// prefix is what has been taken off the names of its fields.
	name, prefix string
	size         int
	fields       []placedField
	// selector is the field that says which type a record is, and codes are its values for this one.
	selector *placedField
	codes    []string
	notes    []string
}

// placedField is one occurrence of a copybook's field.
type placedField struct {
	*copybook.Item
	// column is the same for all the occurrences in a list, and field has the occurrence's number after it.
	column, field string
	offset        int
	// list is the outermost item with OCCURS that it lies in, if any.
	list *copybook.Item
}

func readRecordTypes(text string, compiler copybook.Compiler) (types []*recordType, _ error) {
	records, err := copybook.Parse(text)
	for _, record := range records {
		err = cmp.Or(err, record.Place(compiler))
	}
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		variants := []*copybook.Item{record}
		if found := variantsIn(record, record.Size); len(records) == 1 && found != nil {
			variants = found
		}
		for _, variant := range variants {
			w := &flattening{recordType: &recordType{name: withoutNoise(identifier(variant.Name, "")), size: record.End()}, variant: variant}
			w.add(record, 0, "", nil)
			if len(w.fields) > catalog.DefaultLimits().Columns {
				return nil, fmt.Errorf("a record has over %d fields; lower its OCCURS to what the files use", catalog.DefaultLimits().Columns)
			}
			w.nameFields()
			types = append(types, w.recordType)
		}
	}
	if len(types) > 1 && !chooseSelector(types) {
		types[0].notes = append(types[0].notes, "the copybook has several types of record, and no field that says which one a record is, "+
			"so all are read as the first; give each type a table with `when`")
		types = types[:1]
	}
	return types, nil
}

// variantsIn finds the first set of groups that share at least a third of a record.
func variantsIn(item *copybook.Item, recordSize int) []*copybook.Item {
	for _, child := range item.Children {
		groups := slices.DeleteFunc(slices.Clone(item.Children), func(other *copybook.Item) bool {
			return other.Children == nil || cmp.Or(other.Redefines, other) != child
		})
		if len(groups) > 1 && 3*child.Size >= recordSize {
			return groups
		}
		if found := variantsIn(child, recordSize); found != nil && child.Occurs == 0 && child.Redefines == nil {
			return found
		}
	}
	return nil
}

// flattening lists the fields of a record, with one variant in the place that it shares.
type flattening struct {
	*recordType
	variant *copybook.Item
	// varying is a list whose length varies, once it has been passed.
	varying *copybook.Item
}

// add takes an item that lies so many bytes after its first occurrence. The suffix has the numbers of the occurrences within a list's row.
func (w *flattening) add(item *copybook.Item, shift int, suffix string, in *placedField) {
	if w.varying != nil {
		if item.Name != "" {
			w.leaveOut(item, "its place varies with "+w.varying.DependsOn)
		}
		return
	}
	for n := range max(1, item.Occurs) {
		own, ownSuffix := in, suffix
		if item.Occurs > 0 && in == nil {
			own = &placedField{list: item, field: fmt.Sprint("_", n+1)}
		} else if item.Occurs > 0 {
			ownSuffix += fmt.Sprint("_", n+1)
		}
		if len(w.fields) <= catalog.DefaultLimits().Columns {
			w.addOnce(item, shift+n*item.Size, ownSuffix, own)
		}
	}
	if item.DependsOn != "" {
		w.varying = item
	}
}

func (w *flattening) addOnce(item *copybook.Item, shift int, suffix string, in *placedField) {
	if item.Children == nil {
		f := *cmp.Or(in, &placedField{})
		f.Item, f.column, f.offset = item, identifier(item.Name, "filler")+suffix, item.Offset+shift
		if item.Unreadable == "" {
			w.fields = append(w.fields, f)
		} else if item.Name != "" {
			w.leaveOut(item, item.Unreadable)
		}
		return
	}
	shared := cmp.Or(w.variant.Redefines, w.variant)
	for i, child := range item.Children {
		first := cmp.Or(child.Redefines, child)
		// A FILLER that is redefined only holds the place.
		followsFiller := i > 0 && child.Redefines == item.Children[i-1] && first.Name == "" && first.Children == nil
		if child == w.variant || (first != shared && (child.Redefines == nil || followsFiller)) {
			w.add(child, shift, suffix, in)
		}
	}
}

func (w *flattening) leaveOut(item *copybook.Item, why string) {
	w.notes = withWord(w.notes, item.Name+" is not read, since "+why)
}

// nameFields takes off a short prefix that all the names have, and tells apart those that are then the same.
func (r *recordType) nameFields() {
	named := slices.DeleteFunc(slices.Clone(r.fields), func(f placedField) bool { return f.Name == "" })
	if len(named) > 1 {
		r.prefix = named[0].column[:strings.IndexByte(named[0].column, '_')+1]
	}
	if len(r.prefix) > len("abcd_") || slices.ContainsFunc(named, func(f placedField) bool { return !strings.HasPrefix(f.column, r.prefix) }) {
		r.prefix = ""
	}
	type origin struct {
		*copybook.Item
		name string
	}
	names, index := map[origin]string{}, newColumnIndex()
	for i := range r.fields {
		f := &r.fields[i]
		from := origin{f.Item, f.column}
		if names[from] == "" {
			names[from] = index.claim(strings.TrimPrefix(f.column, r.prefix))
		}
		f.column, f.field = names[from], names[from]+f.field
	}
}

var (
	selectorName     = regexp.MustCompile(`(^|-)(TYPE|TYP|KIND|REC(ORD)?-?(ID|CODE|CD|IND)|SEG(MENT)?-?(ID|CODE))(-|$)`)
	controlTypeNames = regexp.MustCompile(`^((file|batch)_)?(?:(header|hdr)|trailer|trl|tlr)$`)
)

// chooseSelector looks for a short field that all types have in one place, and that has values or a name to match.
func chooseSelector(types []*recordType) (found bool) {
	const longestCode = 8
	best := 0
	for _, f := range types[0].fields {
		var all []*placedField
		score := 0
		for _, r := range types {
			if at := slices.IndexFunc(r.fields, func(other placedField) bool { return other.offset == f.offset && other.Size == f.Size }); at >= 0 {
				own := &r.fields[at]
				all, score = append(all, own), score+count(own.Value != "" || own.Conditions != nil)+2*count(selectorName.MatchString(own.Name))
			}
		}
		if len(all) == len(types) && score > best && f.Size <= longestCode && f.list == nil {
			best = score
			for i, r := range types {
				r.selector = all[i]
			}
		}
	}
	for _, r := range types {
		if best > 0 {
			r.codes = r.declaredCodes(types)
		}
	}
	return best > 0
}

// declaredCodes goes by the selector's VALUE, or by the 88 level that is named like this type and no other.
func (r *recordType) declaredCodes(types []*recordType) []string {
	isOwn := !slices.ContainsFunc(types, func(other *recordType) bool { return other != r && other.selector.Item == r.selector.Item })
	if isOwn && r.selector.Value != "" {
		return []string{r.selector.Value}
	}
	for _, condition := range r.selector.Conditions {
		likeness := func(r *recordType) int {
			return sharedWords(strings.Split(r.name, "_"), strings.Split(identifier(condition.Name, ""), "_"))
		}
		isBest := likeness(r) > 0 && !slices.ContainsFunc(types, func(other *recordType) bool { return other != r && likeness(other) >= likeness(r) })
		if isBest || (isOwn && len(r.selector.Conditions) == 1) {
			return condition.Values
		}
	}
	return nil
}

func sharedWords(words, others []string) (n int) {
	for _, word := range words {
		n += count(slices.ContainsFunc(others, func(other string) bool { return areAlike(word, other) }))
	}
	return n
}

// place says how the field is read. A number that is a name or a date keeps its zeros.
func (f placedField) place(isEBCDIC bool) model.FixedField {
	place := model.FixedField{
		Name: f.field, From: f.offset + 1, To: f.offset + f.Size, Packed: f.Usage == copybook.Packed || f.Usage == copybook.UnsignedPacked,
		Binary: f.Usage >= copybook.Binary, LittleEndian: f.Usage == copybook.Native && !isEBCDIC,
	}
	place.Unsigned = !f.Signed && (place.Binary || f.Usage == copybook.UnsignedPacked)
	_, identifies := subject(f.column)
	keepsZeros := identifies || isNameInDigits(f.column) || aboutTime.MatchString(f.column) || selectorName.MatchString(f.Name)
	if f.Scale > 0 || (f.Digits > 0 && f.Usage == copybook.Display && (f.Signed || !keepsZeros)) {
		place.Decimals = new(f.Scale)
	}
	return place
}

// kind is the type that holds whatever the field can.
func (f placedField) kind() model.Type {
	const bigintDigits = 18
	switch place := f.place(false); {
	case f.Scale > 0 || (f.Digits > bigintDigits && place.Decimals != nil):
		// A binary field holds more than its picture says.
		return decimalFor(f.Digits-f.Scale+count(place.Binary), f.Scale)
	case f.Digits == len("yyyymmdd") && aboutTime.MatchString(f.column):
		return model.Type{Kind: model.Date}
	case f.Digits > 0 && f.Digits <= bigintDigits && !isNameInDigits(f.column) && (place.Decimals != nil || f.Usage != copybook.Display):
		return model.Type{Kind: model.Bigint}
	}
	return model.Type{Kind: model.Text}
}
