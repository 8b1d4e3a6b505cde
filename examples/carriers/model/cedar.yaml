senders:
  cedar:
    description: XML, with each policy's people and covers inside it.
    set: {carrier: CEDAR}
    tables:
      policy:
        files: CEDAR_*.xml
        each: Book.Policy
        from: {number: "@id", status: Status, starts_on: Term.Start, premium: Term.Premium}
      party:
        files: CEDAR_*.xml
        each: Book.Policy.Insured
        replace_by: [number]
        from: {number: "../@id", role: "@role", surname: Surname, given_name: Given}
      cover:
        files: CEDAR_*.xml
        each: Book.Policy.Cover
        replace_by: [number]
        from: {number: "../@id", code: "@code", sum_insured: Limit}
