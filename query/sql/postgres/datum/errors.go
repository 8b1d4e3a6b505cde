package datum

import (
	"fmt"
	"regexp"
)

// Error is a fault of a query or of its values, with its SQLSTATE. It quotes no value, since one could be PII.
type Error struct{ Code, Message string }

func (e *Error) Error() string { return e.Message }

// The SQLSTATEs that more than one place gives.
const (
	NotSupported    = "0A000"
	OutOfRange      = "22003"
	BadTime         = "22007"
	DivisionByZero  = "22012"
	BadArgument     = "22023"
	BadText         = "22P02"
	NoSchema        = "3F000"
	SyntaxError     = "42601"
	NoColumn        = "42703"
	NoObject        = "42704"
	Ambiguous       = "42702"
	TypeMismatch    = "42804"
	NoFunction      = "42883"
	NoTable         = "42P01"
	BadReference    = "42P10"
	TooComplex      = "54001"
	TooManyOfAThing = "54000"
)

// DivisionByZeroText goes with that code.
const DivisionByZeroText = "division by zero; divide by nullif(x, 0) to get null instead"

// Errorf makes an *Error.
func Errorf(code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported is the error for something that PostgreSQL can do, and Dossier cannot do alike.
func Unsupported(what, remedy string) error {
	return Errorf(NotSupported, "Dossier does not support %s; %s", what, remedy)
}

// Marked is the error as text that can pass through DuckDB, for Unmark to find again.
func (e *Error) Marked() string { return "[" + e.Code + "] " + e.Message }

var marked = regexp.MustCompile(`(?s)^[^\[]*\[([0-9A-Z]{5})\] (.*)`)

// Unmark finds the *Error in one of DuckDB's messages, or gives nil.
func Unmark(message string) *Error {
	if match := marked.FindStringSubmatch(message); match != nil {
		return &Error{Code: match[1], Message: match[2]}
	}
	return nil
}

// fail ends a function with an error. Whatever this package exports catches it.
func fail(code, format string, args ...any) { panic(Errorf(code, format, args...)) }

// Catch, when deferred, turns a panic with an *Error into that error. Deep recursions use it in place of passing errors up by hand.
func Catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		panic(r)
	}
}

// Must is the other half of Catch.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
