# One model for all carriers. Each has a file of its own beside this one, which says how its layout fills these tables.
tables:
  policy:
    key: [carrier, number]
    columns: {carrier: text, number: text, status: text, starts_on: date, premium: "decimal(12,2)"}
  party:
    key: [carrier, number, role]
    columns:
      carrier: text
      number: text
      role: text
      surname: {type: text, pii: true}
      given_name: {type: text, pii: true}
  cover:
    key: [carrier, number, code]
    columns: {carrier: text, number: text, code: text, sum_insured: "decimal(12,2)"}
documents:
  policy:
    table: policy
    key: [carrier, number]
    nest:
      parties: {many: party, join: {carrier: carrier, number: number}, columns: [role, surname, given_name]}
      covers: {many: cover, join: {carrier: carrier, number: number}, columns: [code, sum_insured]}
