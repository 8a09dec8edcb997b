-- The demo's shop. Every value is made up.
CREATE TYPE order_status AS ENUM ('new', 'paid', 'shipped');

CREATE TABLE customers (
  id int PRIMARY KEY,
  account uuid NOT NULL,
  city text,
  preferences jsonb,
  updated_at timestamptz NOT NULL DEFAULT now());

CREATE TABLE products (
  id int PRIMARY KEY,
  name text NOT NULL,
  price numeric(8,2) NOT NULL,
  tags text[],
  in_stock boolean NOT NULL,
  updated_at timestamptz NOT NULL DEFAULT now());

CREATE TABLE orders (
  id bigint PRIMARY KEY,
  customer_id int NOT NULL,
  status order_status NOT NULL,
  total numeric(12,2) NOT NULL,
  ordered_on date NOT NULL DEFAULT current_date,
  note text,
  updated_at timestamptz NOT NULL DEFAULT now());

INSERT INTO customers
SELECT n, md5(n::text)::uuid, (ARRAY['Oslo', 'Accra', 'Lima', 'Osaka'])[n % 4 + 1],
  jsonb_build_object('newsletter', n % 3 = 0), now() - n * interval '1 hour'
FROM generate_series(1, 2000) n;

INSERT INTO products
SELECT n, 'Product ' || n, n * 1.25, ARRAY['shelf ' || n % 7], n % 9 > 0, now() - n * interval '1 day'
FROM generate_series(1, 300) n;

INSERT INTO orders
SELECT n, n % 2000 + 1, 'paid', n % 50000 / 100.0, current_date - (100000 - n) / 300,
  'Parcel ' || md5(n::text), now() - (100001 - n) * interval '5 minutes'
FROM generate_series(1, 100000) n;

-- SELECT is all that Tidemark needs.
CREATE ROLE reader LOGIN;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader;
