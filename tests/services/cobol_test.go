//go:build services

package services

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"dossier/ingest/propose"
	"dossier/tests/harness"
)

const policyCopybook = `
       01  POLICY-RECORD.
           05  PR-POLICY-NO        PIC X(8).
           05  PR-START-DATE       PIC 9(7).
           05  PR-PREMIUM          PIC S9(7)V99 COMP-3.
           05  PR-TAX              PIC 9(4)V99 COMP-3.
           05  PR-FEE              PIC 9(4)V99 COMP-6.
           05  PR-REFUND           PIC S9(5)V99.
           05  PR-DISCOUNT         PIC S9(3)V9 SIGN LEADING SEPARATE.
           05  PR-FLOORS           PIC S99 COMP.
           05  PR-RESERVE          PIC S9(13)V99 COMP.
           05  PR-DAYS             PIC S9(8) COMP-5.
           05  PR-MILES            PIC 9(7) COMP-X.
           05  PR-BALANCE          PIC ZZ,ZZ9.99-.
           05  PR-COVER-COUNT      PIC 9.
           05  PR-COVERS OCCURS 0 TO 3 DEPENDING ON PR-COVER-COUNT.
               10  PR-CODE         PIC X(4).
               10  PR-LIMIT        PIC S9(7)V99 COMP-3.
`

const writePolicies = `
           PERFORM VARYING I FROM 1 BY 1 UNTIL I > 40
               MOVE SPACES TO PR-POLICY-NO
               STRING 'P' I DELIMITED BY SIZE INTO PR-POLICY-NO
               COMPUTE PR-START-DATE = 2024000 + 9 * I
               COMPUTE PR-PREMIUM = I * 101.01 - 500
               COMPUTE PR-TAX = I * 2.5
               COMPUTE PR-FEE = I * 1.25
               COMPUTE PR-REFUND = 20 - I * 1.01
               COMPUTE PR-DISCOUNT = 2 - I * 0.1
               COMPUTE PR-FLOORS = I - 3
               COMPUTE PR-RESERVE = (I - 2) * 10000000000.01
               COMPUTE PR-DAYS = (I - 5) * 1000
               COMPUTE PR-MILES = I * 240000
               COMPUTE PR-BALANCE = 1500 - I * 100.01
               COMPUTE PR-COVER-COUNT = FUNCTION MOD (I, 4)
               PERFORM VARYING J FROM 1 BY 1 UNTIL J > PR-COVER-COUNT
                   MOVE J TO PR-CODE (J)
                   COMPUTE PR-LIMIT (J) = I * 1000 + J * 0.01
               END-PERFORM
               WRITE POLICY-RECORD
           END-PERFORM`

const typesCopybook = `
       01  CLAIM-FILE-RECORD.
           05  REC-TYPE            PIC X.
               88  HEADER-REC      VALUE 'H'.
               88  TRAILER-REC     VALUE 'T'.
           05  BODY                PIC X(30).
           05  HEADER-DATA REDEFINES BODY.
               10  RUN-DATE        PIC 9(8).
           05  CLAIM-DATA REDEFINES BODY.
               10  CLAIM-NO        PIC 9(6).
               10  SURNAME         PIC X(12).
               10  LOSS-DATE       PIC 9(8).
           05  PAYMENT-DATA REDEFINES BODY.
               10  PAID-CLAIM-NO   PIC 9(6).
               10  AMOUNT          PIC S9(7)V99.
               10  SEQ             PIC 99.
           05  TRAILER-DATA REDEFINES BODY.
               10  RECORD-COUNT    PIC 9(5).
`

const writeTypes = `
           MOVE 'H20260131' TO CLAIM-FILE-RECORD
           WRITE CLAIM-FILE-RECORD
           PERFORM VARYING I FROM 1 BY 1 UNTIL I > 40
               MOVE '1' TO CLAIM-FILE-RECORD
               MOVE I TO CLAIM-NO
               MOVE 'EXAMPLE' TO SURNAME
               MOVE 20260131 TO LOSS-DATE
               WRITE CLAIM-FILE-RECORD
               PERFORM VARYING J FROM 1 BY 1 UNTIL J > 2
                   MOVE '2' TO CLAIM-FILE-RECORD
                   MOVE I TO PAID-CLAIM-NO
                   COMPUTE AMOUNT = I * 10.01 - J * 50
                   MOVE J TO SEQ
                   WRITE CLAIM-FILE-RECORD
               END-PERFORM
           END-PERFORM
           MOVE 'T00122' TO CLAIM-FILE-RECORD
           WRITE CLAIM-FILE-RECORD`

// writtenByCOBOL compiles and runs a program that writes one file, and gives its path.
func writtenByCOBOL(t *testing.T, organisation, copybook, statements string, flags ...string) string {
	folder := t.TempDir()
	program := fmt.Sprintf(`
       IDENTIFICATION DIVISION.
       PROGRAM-ID. WRITER.
       ENVIRONMENT DIVISION.
       INPUT-OUTPUT SECTION.
       FILE-CONTROL.
           SELECT OUT ASSIGN TO 'out.dat' ORGANIZATION %s.
       DATA DIVISION.
       FILE SECTION.
       FD  OUT.%s
       WORKING-STORAGE SECTION.
       01  I PIC 99.
       01  J PIC 9.
       PROCEDURE DIVISION.
           OPEN OUTPUT OUT%s
           CLOSE OUT
           STOP RUN.
`, organisation, copybook, statements)
	harness.Check(t, os.WriteFile(filepath.Join(folder, "writer.cob"), []byte(program), 0o600))
	compiler := exec.Command("cobc", append(flags, "-x", "-j", "writer.cob")...)
	compiler.Dir = folder
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return filepath.Join(folder, "out.dat")
}

// loadedByCopybook applies the model that init proposes, untouched.
func loadedByCopybook(t *testing.T, copybook, path string) *harness.Node {
	yaml, err := propose.Model(t.Context(), propose.Input{Files: []propose.File{{Path: path, Name: "out.dat"}}, Copybook: copybook, CopybookName: "out.cpy"})
	t.Log(yaml)
	harness.Check(t, err)
	content, err := os.ReadFile(path)
	harness.Check(t, err)
	n := harness.Start(t)
	n.UseModel(yaml)
	n.Load("out.dat", string(content))
	return n
}

func TestGnuCOBOLsNumbersAndVaryingRecordsLoadByTheirCopybook(t *testing.T) {
	for _, flags := range [][]string{{"-fsign=ASCII"}, {"-fsign=EBCDIC", "-fbinary-size=2-4-8"}} {
		t.Run(fmt.Sprint(flags), func(t *testing.T) {
			n := loadedByCopybook(t, policyCopybook, writtenByCOBOL(t, "SEQUENTIAL", policyCopybook, writePolicies, flags...))
			harness.Has(t, n.Rows(`select count(*) from policy, (select unnest(range(1, 41))::int as i) where policy_no = printf('P%02d', i)
				and start_date = date '2023-12-31' + 9 * i and premium = i * 101.01 - 500 and tax = i * 2.5 and fee = i * 1.25 and refund = 20 - i * 1.01
				and discount = 2 - i * 0.1 and floors = i - 3 and reserve = (i - 2) * 10000000000.01 and days = (i - 5) * 1000 and miles = i * 240000
				and balance = 1500 - i * 100.01`), "40")
			harness.Has(t, n.Rows("select count(*), count(*) filter (\"limit\" = policy_no[2:]::int * 1000 + position * 0.01) from covers"), "60,60")
			harness.Expect(t, n.Request("GET", "/v1/documents/policy/P04", ""), 200, `"covers":[]`)
		})
	}
}

func TestGnuCOBOLsRecordTypesLoadByTheirCopybook(t *testing.T) {
	for _, organisation := range []string{"SEQUENTIAL", "LINE SEQUENTIAL"} {
		t.Run(organisation, func(t *testing.T) {
			n := loadedByCopybook(t, typesCopybook, writtenByCOBOL(t, organisation, typesCopybook, writeTypes))
			harness.Expect(t, n.Request("GET", "/v1/documents/claim/000006", ""), 200, `"loss_date":"2026-01-31"`, `"amount":10.06`, `"amount":-39.94`)
			harness.Has(t, n.Rows("select count(*), sum(amount) from payment"), "80,10416.40")
		})
	}
}
