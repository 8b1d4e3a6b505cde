       01  BIRCH-RECORD.
           05  REC-TYPE              PIC X.
               88  IS-POLICY         VALUE 'P'.
               88  IS-NAME           VALUE 'N'.
               88  IS-COVER          VALUE 'C'.
               88  IS-TRAILER        VALUE 'T'.
           05  POLICY-DATA.
               10  POLICY-NO         PIC X(8).
               10  STATUS-CD         PIC 99.
               10  START-DATE        PIC 9(7).
               10  PREMIUM           PIC S9(7)V99.
               10  FILLER            PIC X(13).
           05  NAME-DATA REDEFINES POLICY-DATA.
               10  POLICY-NO         PIC X(8).
               10  ROLE              PIC X.
               10  SURNAME           PIC X(15).
               10  FORENAME          PIC X(15).
           05  COVER-DATA REDEFINES POLICY-DATA.
               10  POLICY-NO         PIC X(8).
               10  COVER-CODE        PIC X(5).
               10  SUM-INSURED       PIC 9(9)V99.
           05  TRAILER-DATA REDEFINES POLICY-DATA.
               10  RECORD-COUNT      PIC 9(6).
