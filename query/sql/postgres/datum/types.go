// Package datum has PostgreSQL's types, how their values are read and written, and those of its functions that DuckDB lacks or computes otherwise.
//
// A value has two spellings: PostgreSQL's, which clients send and get, and DuckDB's. Input and Output convert between them.
// The same code reads a query's literals, writes its results, and runs inside DuckDB as Functions, so the three cannot disagree.
//
// Invariant: a function gives what PostgreSQL 15 gives, or an *Error. It never guesses at a form that it does not know.
package datum

import (
	"fmt"
	"slices"
)

// Kind is one of PostgreSQL's types.
type Kind struct {
	OID uint32
	// Name is its name in pg_type, such as int8, and Spelled the one in SQL, such as bigint.
	Name, Spelled string
	Category      Category
	// Size is in bytes, or -1 if it varies.
	Size int16
	// Element is set for an array, and Array for a kind that has one.
	Element, Array *Kind

	duck string
}

// Category is a group of kinds, within which PostgreSQL looks for a common type.
type Category byte

// The categories, by their letters in pg_type.
const (
	Arrays    Category = 'A'
	Booleans  Category = 'B'
	Times     Category = 'D'
	Numbers   Category = 'N'
	Pseudo    Category = 'P'
	Strings   Category = 'S'
	Timespans Category = 'T'
	Others    Category = 'U'
	Unknowns  Category = 'X'
	Internal  Category = 'Z'
)

// Kinds lists all that are known, arrays included.
var Kinds []*Kind

func declare(oid, arrayOID uint32, name, spelled string, category Category, size int16, duck string) *Kind {
	k := &Kind{OID: oid, Name: name, Spelled: spelled, Category: category, Size: size, duck: duck}
	Kinds = append(Kinds, k)
	if arrayOID != 0 {
		k.Array = declare(arrayOID, 0, "_"+name, spelled+"[]", Arrays, -1, duck+"[]")
		k.Array.Element = k
	}
	return k
}

// vector declares one of the catalog's arrays, which count from 0 and are written with spaces.
func vector(oid uint32, element *Kind) *Kind {
	k := declare(oid, 0, element.Name+"vector", element.Name+"vector", Arrays, -1, element.Array.duck)
	k.Element = element
	return k
}

// The kinds. In DuckDB a char(n) lacks its padding, and a json is its text.
var (
	Bool         = declare(16, 1000, "bool", "boolean", Booleans, 1, "BOOLEAN")
	Bytea        = declare(17, 1001, "bytea", "bytea", Others, -1, "VARCHAR")
	Char         = declare(18, 1002, "char", `"char"`, Internal, 1, "VARCHAR")
	Name         = declare(19, 1003, "name", "name", Strings, 64, "VARCHAR")
	Int8         = declare(20, 1016, "int8", "bigint", Numbers, 8, "BIGINT")
	Int2         = declare(21, 1005, "int2", "smallint", Numbers, 2, "SMALLINT")
	Int4         = declare(23, 1007, "int4", "integer", Numbers, 4, "INTEGER")
	Regproc      = declare(24, 1008, "regproc", "regproc", Numbers, 4, "UINTEGER")
	Text         = declare(25, 1009, "text", "text", Strings, -1, "VARCHAR")
	OID          = declare(26, 1028, "oid", "oid", Numbers, 4, "UINTEGER")
	JSON         = declare(114, 199, "json", "json", Others, -1, "VARCHAR")
	Float4       = declare(700, 1021, "float4", "real", Numbers, 4, "FLOAT")
	Float8       = declare(701, 1022, "float8", "double precision", Numbers, 8, "DOUBLE")
	Unknown      = declare(705, 0, "unknown", "unknown", Unknowns, -2, "VARCHAR")
	Bpchar       = declare(1042, 1014, "bpchar", "character", Strings, -1, "VARCHAR")
	Varchar      = declare(1043, 1015, "varchar", "character varying", Strings, -1, "VARCHAR")
	Date         = declare(1082, 1182, "date", "date", Times, 4, "DATE")
	Time         = declare(1083, 1183, "time", "time without time zone", Times, 8, "TIME")
	Timestamp    = declare(1114, 1115, "timestamp", "timestamp without time zone", Times, 8, "TIMESTAMP")
	Timestamptz  = declare(1184, 1185, "timestamptz", "timestamp with time zone", Times, 8, "TIMESTAMPTZ")
	Interval     = declare(1186, 1187, "interval", "interval", Timespans, 16, "INTERVAL")
	Numeric      = declare(1700, 1231, "numeric", "numeric", Numbers, -1, "VARCHAR")
	Regclass     = declare(2205, 2210, "regclass", "regclass", Numbers, 4, "UINTEGER")
	Regtype      = declare(2206, 2211, "regtype", "regtype", Numbers, 4, "UINTEGER")
	Record       = declare(2249, 0, "record", "record", Pseudo, -1, "")
	Void         = declare(2278, 0, "void", "void", Pseudo, 4, "VARCHAR")
	UUID         = declare(2950, 2951, "uuid", "uuid", Others, 16, "VARCHAR")
	JSONB        = declare(3802, 3807, "jsonb", "jsonb", Others, -1, "VARCHAR")
	Regnamespace = declare(4089, 4090, "regnamespace", "regnamespace", Numbers, 4, "UINTEGER")
	Int2Vector   = vector(22, Int2)
	OIDVector    = vector(30, OID)
)

// KindByOID gives nil for a type that is not known.
func KindByOID(oid uint32) *Kind { return find(func(k *Kind) bool { return k.OID == oid }) }

// KindByName takes either of a kind's names, and gives nil for one that is not known.
func KindByName(name string) *Kind {
	return find(func(k *Kind) bool { return k.Name == name || k.Spelled == name })
}

func find(match func(*Kind) bool) *Kind {
	if i := slices.IndexFunc(Kinds, match); i >= 0 {
		return Kinds[i]
	}
	return nil
}

// In reports whether it is one of those kinds.
func (k *Kind) In(kinds ...*Kind) bool { return slices.Contains(kinds, k) }

// IsInteger is true of smallint, integer and bigint.
func (k *Kind) IsInteger() bool { return k.In(Int2, Int4, Int8) }

// IsReference is true of the OIDs that are written as the name of what they stand for.
func (k *Kind) IsReference() bool { return k.In(Regclass, Regtype, Regproc, Regnamespace) }

// IsVector is true of the catalog's own arrays.
func (k *Kind) IsVector() bool { return k.In(Int2Vector, OIDVector) }

// Type is a kind, with what else is known of an expression's values.
//
// PostgreSQL gives each numeric value its own scale, and any number of digits. DuckDB's DECIMAL has one scale and at most 38 digits.
// So a numeric is held in one of two ways: fixed, as a DECIMAL, where the query decides its scale; or else free, as text. A quotient is free.
type Type struct {
	*Kind
	// Modifier is PostgreSQL's typmod, as of varchar(10). It is 0 where PostgreSQL has -1.
	Modifier int32
	// Precision and Scale are those of a fixed numeric. Otherwise they are 0.
	Precision, Scale int
	// Padded says that a numeric may end in zeros that PostgreSQL would not write, as coalesce(premium, 0) does.
	Padded bool
	// Fields are those of a record.
	Fields []Column
}

// Column is a column of a table or a result, or a field of a record.
type Column struct {
	Name string
	Type
}

// MostDigits is how many a fixed numeric can have.
const MostDigits = 38

// A modifier counts the length word of a stored value too.
const modifierOffset = 4

// Of gives a kind's plain type.
func Of(k *Kind) Type { return Type{Kind: k} }

// Fixed gives a fixed numeric, of as many of those digits as it can hold.
func Fixed(precision, scale int) Type {
	return Type{Kind: Numeric, Precision: min(max(precision, scale, 1), MostDigits), Scale: scale}
}

// Decimal gives numeric(precision, scale).
func Decimal(precision, scale int) Type {
	t := Fixed(precision, scale)
	t.Modifier = int32(precision<<16|scale) + modifierOffset
	return t
}

// Sized gives varchar(length) or char(length).
func Sized(k *Kind, length int) Type { return Type{Kind: k, Modifier: int32(length) + modifierOffset} }

// Length is that of a varchar(n) or char(n), or 0.
func (t Type) Length() int { return max(int(t.Modifier)-modifierOffset, 0) }

// IsFixed is true of a numeric that is held as a DECIMAL.
func (t Type) IsFixed() bool { return t.Precision > 0 }

// IsFree is true of a numeric that is held as text.
func (t Type) IsFree() bool { return t.Kind == Numeric && !t.IsFixed() }

// Typmod is the modifier as clients expect it.
func (t Type) Typmod() int32 {
	if t.Modifier == 0 {
		return -1
	}
	return t.Modifier
}

// ElementType is that of an array's elements.
func (t Type) ElementType() Type { return Type{Kind: t.Element, Padded: t.Padded} }

// Duck is the type that holds its values in DuckDB.
func (t Type) Duck() string {
	if t.IsFixed() {
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	}
	return t.duck
}

// String spells it as format_type does.
func (t Type) String() string {
	switch n := t.Modifier - modifierOffset; {
	case t.Modifier > 0 && t.Kind == Numeric:
		return fmt.Sprintf("numeric(%d,%d)", n>>16, n&0xffff)
	case t.Modifier > 0 && t.In(Varchar, Bpchar):
		return fmt.Sprintf("%s(%d)", t.Spelled, n)
	}
	return t.Spelled
}
