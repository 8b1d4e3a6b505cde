senders:
  alder:
    description: One wide row for each policy, with numbered columns for its covers.
    set: {carrier: ALDER}
    format: {dates: dd-mon-yy, years_from: 1950}
    tables:
      policy:
        files: ALDER_*.csv
        from:
          number: Policy No
          status: {field: Stat, map: {A: active, L: lapsed, C: cancelled}}
          starts_on: Inception
          premium: {field: Prem Pence, decimals: 2}
      party:
        files: ALDER_*.csv
        from:
          number: Policy No
          role: {value: holder}
          surname: {field: Insured, pattern: "^([^,]*),"}
          given_name: {field: Insured, pattern: ", *(.*)$"}
      cover:
        files: ALDER_*.csv
        repeat: 3
        replace_by: [number]
        from: {number: Policy No, code: "Cover{n}", sum_insured: "Limit{n}"}
