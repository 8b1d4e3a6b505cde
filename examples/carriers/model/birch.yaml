senders:
  birch:
    description: Fixed-width records of three types from a COBOL system, as birch.cpy describes them.
    set: {carrier: BIRCH}
    format:
      dates: yyyyddd
      trailer_record: {starts: T, count: 2-7}
      fields:
        type: 1-1
        number: 2-9
        status: 10-11
        starts_on: 12-18
        premium: {at: 19-27, decimals: 2}
        role: 10-10
        surname: 11-25
        given_name: 26-40
        code: 10-14
        sum_insured: {at: 15-25, decimals: 2}
    tables:
      policy:
        files: BIRCH_*.DAT
        when: {type: P}
        from:
          status: {map: {"01": active, "02": lapsed, "09": cancelled}}
      party:
        files: BIRCH_*.DAT
        when: {type: N}
        replace_by: [number]
        from:
          role: {map: {H: holder, J: joint holder}}
      cover:
        files: BIRCH_*.DAT
        when: {type: C}
        replace_by: [number]
