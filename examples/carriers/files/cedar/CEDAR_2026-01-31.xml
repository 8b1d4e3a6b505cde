<?xml version="1.0" encoding="UTF-8"?>
<Book>
  <Policy id="C/3001">
    <Status>active</Status>
    <Term><Start>2025-11-01</Start><Premium>689.00</Premium></Term>
    <Insured role="holder"><Surname>Example</Surname><Given>Gil</Given></Insured>
    <Cover code="FIRE"><Limit>410000.00</Limit></Cover>
    <Cover code="THEFT"><Limit>30000.00</Limit></Cover>
  </Policy>
  <Policy id="C/3002">
    <Status>lapsed</Status>
    <Term><Start>2024-08-19</Start><Premium>240.10</Premium></Term>
    <Insured role="holder"><Surname>Sample</Surname><Given>Hal</Given></Insured>
  </Policy>
</Book>
